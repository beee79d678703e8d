target_sources(${LF_MAIN_TARGET} PRIVATE accumulate.c)
target_compile_definitions(${LF_MAIN_TARGET} PRIVATE GAIN=5)
