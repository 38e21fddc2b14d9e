# Debian or Ubuntu: apt install g++ cmake pkg-config libgrpc++-dev libprotobuf-dev protobuf-compiler-grpc
cmake_minimum_required(VERSION 3.16)
project(nextview_example CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(PkgConfig REQUIRED)
pkg_check_modules(GRPC REQUIRED IMPORTED_TARGET grpc++ protobuf)
find_program(PROTOC protoc REQUIRED)
find_program(GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

get_filename_component(PROTO ../../proto ABSOLUTE)
file(GLOB PROTO_FILES ${PROTO}/nextview/v1/*.proto)
set(STUBS planning.pb.cc scanning.pb.cc culling.pb.cc nextview.pb.cc nextview.grpc.pb.cc)
list(TRANSFORM STUBS PREPEND ${CMAKE_CURRENT_BINARY_DIR}/nextview/v1/)
add_custom_command(
  OUTPUT ${STUBS}
  DEPENDS ${PROTO_FILES}
  COMMAND ${PROTOC} -I${PROTO} --cpp_out=. --grpc_out=. --plugin=protoc-gen-grpc=${GRPC_PLUGIN} ${PROTO_FILES})

add_executable(next_view next_view.cc ${STUBS})
target_include_directories(next_view PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(next_view PRIVATE PkgConfig::GRPC)
