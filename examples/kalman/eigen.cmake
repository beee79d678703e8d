find_package(Eigen3 3.4 REQUIRED NO_MODULE)
target_link_libraries(${LF_MAIN_TARGET} PRIVATE Eigen3::Eigen)
