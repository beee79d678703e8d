target_sources(${LF_MAIN_TARGET} PRIVATE deque.c)
