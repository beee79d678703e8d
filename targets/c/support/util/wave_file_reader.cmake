target_sources(${LF_MAIN_TARGET} PRIVATE wave_file_reader.c)
