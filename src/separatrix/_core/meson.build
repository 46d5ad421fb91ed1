extensions = ['additive', 'boosting', 'explaining', 'glm', 'neural', 'nodes', 'path', 'rows', 'runtime', 'shards', 'svm', 'trees']

# SciPy names its BLAS integer, which may have 64 bits, from 1.18 on. Before that it was always int.
scipy_version = run_command(py, '-c', 'import scipy; print(scipy.__version__)', check: true).stdout()
blas_int = scipy_version.strip().version_compare('>=1.18') ? (
  'from scipy.linalg.cython_lapack cimport blas_int'
) : 'ctypedef int blas_int'
configure_file(
  input: 'scipy_types.pxd.in', output: 'scipy_types.pxd', configuration: {'definition': blas_int}
)

py.install_sources('__init__.py', subdir: 'separatrix/_core')
foreach name : extensions
  py.install_sources(name + '.pyi', subdir: 'separatrix/_core')
  py.extension_module(
    name,
    name + '.pyx',
    cython_args: [
      '-I', meson.project_source_root() / 'src',
      '-I', meson.current_build_dir(),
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
