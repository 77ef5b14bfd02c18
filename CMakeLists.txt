cmake_minimum_required(VERSION 3.20)
project(mdplm LANGUAGES CXX)

option(MDPLM_WERROR "Treat warnings as errors" OFF)
option(MDPLM_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(MDPLM_ONE_CORE "On x86-64, leave out the portable core, which halves the time to build" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

# Eigen's headers come from the pinned build requirement, never from the system.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "from importlib.metadata import distribution as d; print(d('cmeel-eigen').locate_file('cmeel.prefix/include/eigen3'))"
  OUTPUT_VARIABLE EIGEN_HEADERS OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# Each instruction set gets a module of its own, so Eigen compiled with different flags never meets.
function(add_core name)
  pybind11_add_module(${name} NO_EXTRAS
    cpp/bindings/module.cpp cpp/bindings/ridge.cpp cpp/bindings/trees.cpp cpp/bindings/variates.cpp
    cpp/bindings/quantiles.cpp cpp/predict/ridge.cpp cpp/covariates/catalogue.cpp
    cpp/responses/catalogue.cpp cpp/sampler/chain.cpp cpp/predict/predictor.cpp)
  # Parsing Eigen and pybind11 once halves the time to build.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(${name} PRIVATE cpp)
  target_include_directories(${name} SYSTEM PRIVATE "${EIGEN_HEADERS}")
  target_compile_definitions(${name} PRIVATE MDPLM_MODULE=${name} EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wshadow -fno-math-errno ${ARGN})
  if(MDPLM_WERROR)
    target_compile_options(${name} PRIVATE -Werror)
  endif()
  if(MDPLM_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${name} PRIVATE ${sanitizers} -O1 -UNDEBUG -D_GLIBCXX_ASSERTIONS)
    target_link_options(${name} PRIVATE ${sanitizers})
  endif()
  install(TARGETS ${name} DESTINATION mdplm)
endfunction()

Python_add_library(_cpu MODULE WITH_SOABI cpp/bindings/cpu.cpp)
install(TARGETS _cpu DESTINATION mdplm)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_core(_core_avx2 -mavx2 -mfma -mtune=haswell)
endif()
if(NOT (MDPLM_ONE_CORE AND TARGET _core_avx2))
  add_core(_core_portable)
endif()
