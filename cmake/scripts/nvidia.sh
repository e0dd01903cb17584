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
trap 'rm -f "$output.s" "$output.ptx" "$output.log"' EXIT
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
# The registers that a kernel needs differ by chip and by ptxas. Rather than spill, it shares its
# multiprocessor with one workgroup fewer. awk fails when there is no such kernel.
while
  status=0
  run_second_stage -O3 --warn-on-spills -arch "$chip" "$output.ptx" -o "$output" \
    2> "$output.log" || status=$?
  [ "$status" = 0 ] && awk '
    FILENAME == ARGV[1] { if (/spilled/ && split($0, words, "\047") > 2) spills[words[2]]; next }
    /^\.visible \.entry / { name = $3; sub(/\(.*/, "", name) }
    /^\.maxntid .* \.minnctapersm / && name in spills && $NF > 1 { $NF -= 1; eased = 1 }
    { print }
    END { exit !eased }' "$output.log" "$output.ptx" > "$output.s"
do
  mv "$output.s" "$output.ptx"
done
cat "$output.log" >&2
[ "$status" = 0 ] || exit "$status"
if [ -n "$keep" ]; then
  awk '{ sub(/[ \t]*\/\/.*/, ""); sub(/^[ \t]+/, "") } /./' "$output.ptx" > "$output"
fi
