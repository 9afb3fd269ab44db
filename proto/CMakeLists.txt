# The messages and the services apart, so that search/ never links gRPC.
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB contract CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/tuner/v1/*.proto)
find_program(GRPC_CPP_PLUGIN grpc_cpp_plugin REQUIRED)

foreach(file ${contract})
  get_filename_component(name ${file} NAME_WE)
  set(stem ${generated}/tuner/v1/${name})
  add_custom_command(
    OUTPUT ${stem}.pb.cc ${stem}.pb.h ${stem}.grpc.pb.cc ${stem}.grpc.pb.h
    COMMAND protobuf::protoc -I ${CMAKE_CURRENT_SOURCE_DIR} --cpp_out=${generated}
            --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN} ${file}
    DEPENDS ${contract})
  list(APPEND messages ${stem}.pb.cc)
endforeach()

add_library(proto_messages STATIC ${messages})
target_include_directories(proto_messages SYSTEM PUBLIC ${generated})
target_link_libraries(proto_messages PUBLIC protobuf::libprotobuf)
# The generated code is large, and no faster at -O2.
tuner_optimise(-O1 proto_messages)
# Each generated file defines the same static names.
set_target_properties(proto_messages PROPERTIES UNITY_BUILD OFF)

set(services answers runner store)
list(TRANSFORM services REPLACE .+ ${generated}/tuner/v1/\\0.grpc.pb.cc)
add_library(proto_services STATIC ${services})
target_link_libraries(proto_services PUBLIC proto_messages gRPC::grpc++)
tuner_optimise(-Og proto_services)

install(FILES ${contract} DESTINATION ${CMAKE_INSTALL_DATADIR}/tuner/proto/tuner/v1)
