#!/usr/bin/env bash
# Checks which code may include which. Each check prints the lines that break its rule.
set -euo pipefail
cd "$(dirname "$0")/../.."
status=0
fail() { echo "$1" && status=1; }

allowed=''
for module in core nd data eval nn interop run cli; do
  [[ -d $module ]] || continue
  allowed+=${allowed:+|}$module
  if grep -rnE '#include ["<]dl4cpp/' "$module" | grep -vE "[\"<]dl4cpp/(($allowed)/|c_api)"; then
    fail "$module may use only $allowed"
  fi

  # C++'s standard headers have no dot. Eigen's is for those who ask for it by name.
  if grep -rnE '#include ("|<.*[./])' "$module/include" | grep -v -e '"dl4cpp/' -e '/nd/eigen.h:' -e '/c_api.h:.*<std'; then
    fail "a public header of $module includes something private or foreign"
  fi

  # Any other header in quotes is in the module's own src/, unless protoc generates it.
  while read -r header; do
    if [[ $header == *..* || ! -f $module/src/$header ]]; then
      grep -rnF "#include \"$header\"" "$module"
      fail "$module includes a header that is not in its own src/"
    fi
  done < <(grep -rhoP '#include "\K(?!dl4cpp/)[^"]+(?<!\.pb\.h)(?=")' "$module" | sort -u)
  if grep -rnE --include=CMakeLists.txt '(PROJECT_SOURCE_DIR\}|CMAKE_SOURCE_DIR\}|\.\.)/[a-z]+/src' "$module"; then
    fail "$module builds against the src/ of another module"
  fi
done

# Headers in internal/ serve other modules and are not installed.
if grep -rn --exclude-dir=internal '#include.*/internal/' ./*/include examples; then
  fail "a public header or an example includes an internal header"
fi

if grep -rn '#include "cpu/' nd | grep -vE '^nd/(src/cpu|plugins)/'; then
  fail "only nd/src/cpu/ may include the CPU backend"
fi

# Ops, graphs, tracing and gradients know of no backend. Outside the backends and the compiler, just three source files
# do: those that allocate a tensor, run an op at once and compile a Function. No header does, so none passes it on.
if grep -rnE '#include "(backend|reference|compiler)/' nd/src nd/include |
  grep -vE '^nd/src/((backend|reference|compiler|cpu)/|tensor/tensor\.cpp:|engine/(eager|function)\.cpp:)'; then
  fail "the code that traces may not include a backend or the compiler"
fi
exit $status
