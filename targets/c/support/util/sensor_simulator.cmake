target_sources(${LF_MAIN_TARGET} PRIVATE sensor_simulator.c)
