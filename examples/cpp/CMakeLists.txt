cmake_minimum_required(VERSION 4.4)
project(count_batches CXX)

find_package(khop REQUIRED)
add_executable(count_batches count_batches.cc)
target_link_libraries(count_batches PRIVATE khop::client)
