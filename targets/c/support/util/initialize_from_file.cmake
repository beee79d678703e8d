target_sources(${LF_MAIN_TARGET} PRIVATE initialize_from_file.c)
