core_sources += files('arena.c', 'cpu.c', 'finite.c', 'pool.c', 'run.c')
core_sources += files(host_machine.system() == 'windows' ? 'system_windows.c' : 'system_posix.c')
