# clang for NVIDIA units. `-c` gives a cubin, so that caches and farms cover ptxas too.
# With -DCK_KEEP_PTX it gives the PTX, once ptxas has shown that a driver will take it.
assemble='' keep='' output='' chip='' previous=''
for argument do
  case $previous$argument in
    -c) assemble=yes ;;
    -DCK_KEEP_PTX) keep=yes ;;
    -march=*) chip=${argument#-march=} ;;
    output:*) output=$argument ;;
  esac
  previous=''
  if [ "$argument" = -o ]; then previous=output:; fi
done
if [ -z "$assemble" ]; then
  run_clang "$@"
  exit
fi
set -e
trap 'rm -f "$output.s" "$output.ptx"' EXIT
# Of repeated options, the last counts.
run_clang "$@" -S -o "$output.s"
# clang takes launch bounds only in CUDA mode. So a kernel states them in a comment, which moves
# from its body into its header.
awk '
  /^\.visible \.entry / { entry = 1 }
  entry && /^\{/ { entry = 0; holding = 1; count = 0 }
  holding { held[count++] = $0 }
  holding && (sub(/^.*\/\/ ck\.entry /, "") || /^\}/) {
    if ($0 !~ /^\}/) print
    for (i = 0; i < count; i++) print held[i]
    holding = 0
    next
  }
  !holding { print }' "$output.s" > "$output.ptx"
run_second_stage -O3 -arch "$chip" "$output.ptx" -o "$output"
if [ -n "$keep" ]; then
  awk '{ sub(/[ \t]*\/\/.*/, ""); sub(/^[ \t]+/, "") } /./' "$output.ptx" > "$output"
fi
