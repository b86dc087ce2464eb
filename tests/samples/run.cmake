# Runs PROGRAM in an empty FOLDER. Its output must be EXPECTED.txt, or match each line of EXPECTED.patterns.

file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})
execute_process(COMMAND ${PROGRAM} WORKING_DIRECTORY ${FOLDER} OUTPUT_VARIABLE output ECHO_OUTPUT_VARIABLE
                COMMAND_ERROR_IS_FATAL ANY)

if(EXISTS ${EXPECTED}.patterns)
  file(STRINGS ${EXPECTED}.patterns patterns)
  foreach(pattern IN LISTS patterns)
    if(NOT output MATCHES "${pattern}")
      message(FATAL_ERROR "The output does not match: ${pattern}")
    endif()
  endforeach()
else()
  file(READ ${EXPECTED}.txt expected)
  if(NOT output STREQUAL expected)
    message(FATAL_ERROR "The output should be:\n${expected}")
  endif()
endif()
