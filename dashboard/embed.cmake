# cmake -DFOLDER=<folder> -DOUTPUT=<source> -P embed.cmake: writes the folder's files as the body of page_file().

file(GLOB names RELATIVE "${FOLDER}" "${FOLDER}/*.html" "${FOLDER}/*.css" "${FOLDER}/*.js" "${FOLDER}/*.svg")
set(body "")
foreach(name IN LISTS names)
  file(READ "${FOLDER}/${name}" text)
  string(APPEND body "  if (name == \"${name}\") return R\"tickwork_page(${text})tickwork_page\";\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"page_files.hpp\"

std::optional<std::string_view> tickwork::web::page_file(std::string_view name) {
${body}  return std::nullopt;
}
")
