target_link_libraries(${LF_MAIN_TARGET} twice)
