# cmake -DFOLDER=... -DOUTPUT=... -P embed.cmake: writes the definition of Assets() for the bundled
# files in FOLDER.

set(paths / /sign-in.html /app.js /app.css /icon.svg)
set(files index.html sign-in.html app.js app.css icon.svg)
set(types text/html text/html text/javascript text/css image/svg+xml)

set(entries "")
foreach(path file type IN ZIP_LISTS paths files types)
  file(READ ${FOLDER}/${file} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries "      {\"${path}\", \"${type}; charset=utf-8\", \"${bytes}\"sv},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"client/web/assets.h\"

namespace tracerd::web {

std::span<const Asset> Assets() {
  using std::string_view_literals::operator\"\"sv;
  static constexpr Asset kAssets[] = {
${entries}  };
  return kAssets;
}

}  // namespace tracerd::web
")
