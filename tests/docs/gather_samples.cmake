# Writes the ```cpp blocks of PAGES to OUTPUT, each in a namespace of its own and with its page's line numbers.
#
#   A block with          Becomes                                 And runs
#   int main()            itself, without `using namespace`       always
#   a function or class   itself                                  never
#   only statements       the body of a function                  unless its page has a prelude
#
# A prelude, given/PAGE.inc, declares the names that a page's samples take as given.
cmake_minimum_required(VERSION 3.25)

set(type "[A-Za-z_][A-Za-z0-9_:<>,&* ]*")
set(definition "\n(class|struct|template) |\n${type} [A-Za-z0-9_]+\\([^;{}]*\\) {")

function(count_lines text result)
  string(REGEX MATCHALL "\n" breaks "${text}")
  list(LENGTH breaks ${result})
  return(PROPAGATE ${result})
endfunction()

# Appends to `includes`, `samples` and `runs`. `code` starts with the line break after its fence, which is at `line`.
function(add_sample page line code)
  cmake_path(GET page STEM stem)
  cmake_path(RELATIVE_PATH page BASE_DIRECTORY ${ROOT} OUTPUT_VARIABLE shown)
  string(MAKE_C_IDENTIFIER "${shown}_${line}" scope)

  string(REGEX MATCHALL "#include [<\"][^\n>\"]+[>\"]" own "${code}")
  foreach(include IN LISTS own)
    string(APPEND includes "#line ${line} \"${page}\"\n${include}\n")
  endforeach()
  string(REGEX REPLACE "#include [^\n]+" "" code "${code}")
  math(EXPR first "${line} + 1")
  set(code "\n#line ${first} \"${page}\"${code}")

  set(prelude ${CMAKE_CURRENT_LIST_DIR}/given/${stem}.inc)
  set(opening "using namespace dl4cpp;\n")
  if(prelude IN_LIST PRELUDES)
    string(APPEND opening "#include \"${prelude}\"\n")
  endif()

  set(run "{\"${shown}:${line}\", [] { ${scope}::main(); }},\n")
  if(code MATCHES "\nint main\\(\\) {")
    set(opening "")
    # In a namespace it is a function like any other, which has to return.
    string(REGEX REPLACE "}[ \n]*$" "return 0; }\n" code "${code}")
  elseif(code MATCHES "${definition}")
    set(run "")
  else()
    # Nothing defines what a prelude declares, and an inline function that is never called is not linked.
    set(code "inline void main() {${code}}\n")
    if(prelude IN_LIST PRELUDES)
      set(run "")
    endif()
  endif()
  string(APPEND samples "namespace ${scope} {\n${opening}${code}}\n\n")
  string(APPEND runs "${run}")
  return(PROPAGATE includes samples runs)
endfunction()

# Most samples leave their includes out.
file(GLOB folders ${ROOT}/*/include)
foreach(folder IN LISTS folders)
  file(GLOB headers RELATIVE ${folder} ${folder}/dl4cpp/*/*.h)
  list(FILTER headers EXCLUDE REGEX "/eigen\\.h$") # Slow to parse, so a sample that wants it names it.
  foreach(header IN LISTS headers)
    string(APPEND includes "#include \"${header}\"\n")
  endforeach()
endforeach()

foreach(page IN LISTS PAGES)
  file(READ ${page} rest)
  set(line 1)
  while(rest MATCHES "```cpp\n")
    string(FIND "${rest}" "```cpp\n" start)
    math(EXPR start "${start} + 6")
    string(SUBSTRING "${rest}" 0 ${start} before)
    string(SUBSTRING "${rest}" ${start} -1 rest)
    count_lines("${before}" skipped)
    math(EXPR line "${line} + ${skipped}")
    string(FIND "${rest}" "```" length)
    string(SUBSTRING "${rest}" 0 ${length} code)
    add_sample(${page} ${line} "${code}")
  endwhile()
endforeach()

file(WRITE ${OUTPUT}.new "#include <iostream>\n\n#include \"docs/cpp_samples.h\"\n${includes}\n${samples}"
                         "const std::vector<dl4cpp::test::CppSample> dl4cpp::test::kCppSamples{\n${runs}};\n")
# A change to the prose alone then compiles nothing, unless it moves a sample.
file(COPY_FILE ${OUTPUT}.new ${OUTPUT} ONLY_IF_DIFFERENT)
