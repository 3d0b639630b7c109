cmake_minimum_required(VERSION 3.18)
project(scenebench LANGUAGES CXX)

# Without its links the package would install, and then fail on import.
foreach(stage configs renderers trajectories)
  if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/scenebench/${stage}/__init__.py")
    message(FATAL_ERROR
      "scenebench/${stage} should be a symbolic link to ../${stage}, but this checkout has lost "
      "its links. Clone again with `git clone -c core.symlinks=true` (on Windows, turn on "
      "Developer Mode first).")
  endif()
endforeach()
