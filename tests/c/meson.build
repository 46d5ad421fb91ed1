foreach name : ['additive', 'boosting', 'elementary', 'explaining', 'glm', 'neural', 'rows', 'runtime', 'shards', 'svm', 'tree']
  program = executable(
    name,
    ['harness.c', f'exercise_@name@.c'],
    dependencies: core,
    link_args: ['-Wl,--wrap=malloc,--wrap=free,--wrap=sx_stopped'],
    override_options: strict_c,
  )
  test(name, program, timeout: 1800)
endforeach
