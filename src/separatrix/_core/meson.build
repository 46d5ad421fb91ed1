extensions = ['additive', 'boosting', 'glm', 'neural', 'nodes', 'path', 'runtime', 'svm', 'trees']

py.install_sources('__init__.py', subdir: 'separatrix/_core')
foreach name : extensions
  py.install_sources(name + '.pyi', subdir: 'separatrix/_core')
  py.extension_module(
    name,
    name + '.pyx',
    cython_args: [
      '-I', meson.project_source_root() / 'src',
      '-X', 'boundscheck=False,wraparound=False,initializedcheck=False,cdivision=True',
    ],
    dependencies: core,
    limited_api: '3.11',
    # Bindings hold no hot loops, and compile far faster so.
    override_options: {'optimization': '1'},
    subdir: 'separatrix/_core',
    install: true,
  )
endforeach
