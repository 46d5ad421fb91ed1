project(
  'separatrix',
  'c',
  version: '0.3.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.3',
  default_options: ['c_std=c11', 'buildtype=release'],
)

if meson.get_compiler('c').get_id() == 'msvc'
  error('The kernels use vector types that MSVC lacks. Set CC=clang-cl.')
endif

strict_c = {'warning_level': '2', 'werror': get_option('strict')}
subdir('csrc')

if get_option('python')
  add_languages('cython', native: false)
  py = import('python').find_installation(pure: false)
  subdir('src/separatrix/_core')
  install_subdir(
    'src/separatrix',
    install_dir: py.get_install_dir(),
    exclude_directories: ['_core'],
    install_tag: 'python-runtime',
  )
else
  subdir('tests/c')
endif
