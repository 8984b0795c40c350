#!/bin/bash
# Writes the fixtures beside this script with the lastbit that is given, which should be a released one.
set -eu
lastbit=$(realpath "$1")
cd "$(dirname "$0")/project"

# Saves what a command prints, once it has ended with the expected status.
save() {
    local name=$1 expected=$2 status=0
    shift 2
    "$lastbit" "$@" --json > "../saved/$name.json" || status=$?
    [ "$status" = "$expected" ]
}

save reveal 0 reveal code.c:two_lanes --shape 2x3x33 -o rule.toml
"$lastbit" reveal code.c:two_lanes --shape 2x3x9 --trees -o trees.toml
save reveal-two 1 reveal code.c:plain code.c:two_lanes --shape 2x3x9
save replay-against 1 replay rule.toml --against code.c:plain
printf '0.1 1e8 0.3 -1e8 0.5 0.6 0.7 0.8 0.9\n1 2 3 4 5 6 7 8 9\n' > a.txt
for row in 1 2 3 4 5 6 7 8 9; do echo "1 0.$row 1.$row"; done > b.txt
save replay 0 replay rule.toml a.txt b.txt -o c.npy
save compile 0 compile rule.toml -o compiled.c
rm compiled.c

exp='code.c:small_exp --fn exp --range 0.0932..0.0943'
save sweep 0 sweep $exp --spec spec.toml
save sweep-1-of-2 0 sweep $exp --spec spec.toml --shard 1/2
save sweep-2-of-2 0 sweep $exp --spec spec.toml --shard 2/2
save search 1 sweep code.c:div_by_recip --fn div --range x=1..2 --range y=1..2 --budget 5e3 --limit cr
save vector 1 sweep code.c:recip_lanes --fn recip --abi vector:4 --range 1..1.001 --limit cr
save errors 2 sweep code.c:recip absent.c:recip --fn recip --range 1..1.0001
save against 1 sweep code.c:recip_by_thirds --against code.c:recip --fn recip --range 1..1.01 --steps 0
save explain 1 explain --fn log 0x3f8f5d57 --got 0x3de829c5 --limit 1

printf '1 2 3 4\n5 6 7 8\n' > expected.txt
printf '1 2.0000002 3 4\n5 6.5 nan 8\n' > actual.txt
save diff 1 diff actual.txt expected.txt --truth expected.txt --format f32
rm actual.txt expected.txt

save audit 1 audit code.c:drops_last_term --shape 2x3x9
save tradeoff 0 tradeoff code.c:plain --shape 2x3x8,16 --step pairwise --candidate code.c:two_lanes --budget 0.01s
save bench 0 bench code.c:plain code.c:two_lanes --shape 2x3x9 --runs 10
save bench-commands 0 bench true true --check true --runs 10

save list 0 list
save source 0 sweep wgsl:exp --show-source
save written 0 report rule.toml -o page.html
rm page.html

# The lock records one raise: `recip` began with a tighter limit.
printf '<!-- lastbit:begin -->\n<!-- lastbit:end -->\n' > limits.md
rm -f lastbit.lock
sed -i 's/^limit = 2$/limit = 1.75/' lastbit.toml
"$lastbit" lock
sed -i 's/^limit = 1.75$/limit = 2/' lastbit.toml
"$lastbit" lock --raise recip --reason 'room for another compiler'
save check 0 check
save check-1-of-2 0 check --shard 1/2
save check-2-of-2 0 check --shard 2/2

# A progress file outlives a run in which another target could not be run.
rm -f ../saved/progress.json
"$lastbit" sweep absent.c:small_exp $exp --spec spec.toml --resume ../saved/progress.json || [ $? = 2 ]
