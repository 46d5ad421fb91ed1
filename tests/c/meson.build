exercises = run_command(
  'sh', '-c', 'cd "$MESON_SOURCE_ROOT/$MESON_SUBDIR"; for f in exercise_*.c; do f=${f%.c}; echo ${f#exercise_}; done',
  check: true,
).stdout().split()

foreach name : exercises
  program = executable(
    name,
    ['harness.c', f'exercise_@name@.c'],
    dependencies: core,
    link_args: ['-Wl,--wrap=malloc,--wrap=free'],
    override_options: strict_c,
  )
  test(name, program, timeout: 600)
endforeach
