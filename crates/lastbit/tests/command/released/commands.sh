# The commands that release 0.1.0 showed. Each paragraph runs in a fresh copy of examples/tour.

# README.md
lastbit sweep expf
lastbit sweep fast.c:my_exp --fn exp --range 0.1..88 --limit 4 --html exp.html   # it fails
lastbit list
lastbit sweep wgsl:div --format f16 --spec opencl
lastbit init fast.c:my_pow --range x=0.001..1000 --range y=-10..10
lastbit lock
lastbit check
lastbit bench gemm.c:plain gemm.c:my_gemm --shape 256x256x256
lastbit tradeoff libopenblas.so.0:cblas_sgemm --shape 1,8x512x2048 --html steps.html

# docs/devices.md
lastbit list                                        # the devices, and what they claim
lastbit sweep opencl:exp --spec opencl              # does it conform?
lastbit sweep wgsl:div --format f16 --spec opencl   # any back end, by any rules
lastbit sweep fast.cl:my_pow --fn pow --range x=0.001..1000 --range y=-10..10 --math unsafe
lastbit sweep wgsl:all --format f16 --quick         # a survey
lastbit sweep 'exec:adb shell /data/local/tmp/runner' --fn exp --spec opencl

# docs/diff.md
lastbit diff mine.npy reference.npy
lastbit diff <(./fast) <(./plain) --format f32 --shape 256x256 --atol 1e-4 --rtol 1e-3
lastbit diff new.safetensors old.safetensors --exact
lastbit diff mine.npy reference.npy --truth precise.npy --html where.html

# docs/kernels.md
lastbit audit gemm.c:my_gemm --shape 100x100x1001

# docs/lock.md
lastbit init fast.c:my_pow --range x=0.001..1000 --range y=-10..10   # writes lastbit.toml
lastbit lock                                                         # measures, and writes lastbit.lock
lastbit check --base main                                            # in CI

# docs/recipes.md
lastbit reveal libopenblas.so.0:cblas_sgemm --shape 256x256x1024 -o stock.toml
lastbit replay stock.toml --against gemm.c:my_gemm      # it fails, for mine has other bits
lastbit replay stock.toml a.npy b.npy -o c.npy          # the stock bits, on any machine
lastbit report stock.toml -o tree.html                  # its trees

# docs/report.md
lastbit sweep fast.c:my_exp --fn exp --range 0.1..88 --json > before.json
lastbit sweep fast.c:my_exp --fn exp --range 0.1..88 --cflags -march=native --json > after.json
lastbit report before.json after.json -o change.html
lastbit sweep expf Sleef_expf_u10 --range 0.1..88 --json > stock.json
lastbit report stock.json after.json -o survey.md

# docs/specs.md
lastbit sweep fast.c:my_log --fn log --limit '2^-21 absolute where 0.5 <= x <= 2; 3 ulp'

# docs/surveys.md
lastbit sweep tanhf
lastbit sweep _ZGVdN8v_tanhf --spec libmvec
lastbit sweep Sleef_tanhf8_u10avx2 --spec sleef

# docs/sweep.md
lastbit sweep expf logf                                          # measure
lastbit sweep fast.c:my_exp --fn exp --range -87..88 --limit 2   # a gate, which this one fails
lastbit sweep fast.c:my_gelu --fn gelu --range -9..9 --limit 4 --abs-limit 1e-6 --allow ftz,zero-sign
lastbit sweep fast.c:to_bf16 --fn convert --from f32 --format bf16 --limit cr
for i in 1 2; do lastbit sweep expf --limit 1 --shard $i/2 --json > $i.json; done   # or on two machines
lastbit merge 1.json 2.json
lastbit sweep tgammaf --resume tgamma.json                                          # after a kill, run it again
lastbit sweep fast.c:my_exp --against expf --steps 0   # it fails
lastbit explain --fn log 0x3f8f5d57 --got 0x3de829c5

# docs/tradeoff.md
lastbit tradeoff libopenblas.so.0:cblas_sgemm --shape 1,8x512x2048 --save split-k-4=split.toml --html steps.html
lastbit compile split.toml --to c -o split.c
lastbit bench libopenblas.so.0:cblas_sgemm split.c:lastbit_kernel --shape 8x512x2048 --cflags -march=native

# --help
lastbit sweep expf
lastbit sweep fast.c:my_exp --fn exp --range -4..4 --limit 2 --html exp.html
lastbit sweep opencl:exp --spec opencl
lastbit sweep wgsl:all --format f16 --quick
lastbit sweep fast.c:silu --fn 'x/(1+exp(-x))' --call 'silu(count, out, in)' --allow ftz
lastbit explain --fn log 0x3f8f5d57 --got 0x3de829c5
lastbit diff mine.npy reference.npy
lastbit diff <(./fast) <(./plain) --format f32 --atol 1e-4 --rtol 1e-3
lastbit diff new.safetensors old.safetensors --exact
lastbit audit gemm.c:my_gemm --shape 100x100x1000
lastbit audit libopenblas.so.0:cblas_sdot --shape 8,1001,65536
lastbit reveal libopenblas.so.0:cblas_sdot --shape 1001
lastbit reveal gemm.c:plain --shape 64x64x1000 -o stock.toml
lastbit replay stock.toml a.npy b.npy -o c.npy
lastbit replay stock.toml --against gemm.c:plain
lastbit replay h100-f16 a.npy b.npy -o c.npy
lastbit compile stock.toml --to c -o stock.c
lastbit compile stock.toml --to cuda --match math -o stock.cu
lastbit tradeoff libopenblas.so.0:cblas_sgemm --shape 1,8x512x512,4096
lastbit tradeoff gemm.c:plain --shape 64x64x256 --candidate gemm.c:my_gemm
lastbit bench ./plain ./fast --check './fast --test' --budget 1s
lastbit bench gemm.c:plain gemm.c:my_gemm --shape 128x128x128 --runs 20
lastbit init fast.c:my_pow --range x=0.001..1000 --range y=-10..10
lastbit lock
lastbit lock --tighten
lastbit lock --raise my_pow --reason 'twice as fast, and users agreed'
lastbit check --quick
lastbit check --base main --junit lastbit.xml
for i in 1 2 3; do lastbit sweep expf --shard $i/3 --json > $i.json; done
lastbit merge 1.json 2.json 3.json
lastbit sweep expf logf --json > glibc.json
lastbit report glibc.json -o glibc.html
lastbit report glibc.json > summary.md
lastbit report stock.toml -o tree.svg
lastbit list
lastbit completions zsh > _lastbit           # for a folder in $fpath
lastbit completions fish > lastbit.fish      # for ~/.config/fish/completions
eval "$(lastbit completions bash)"           # for ~/.bashrc
lastbit sweep expf --html expf.html
lastbit diff mine.npy reference.npy
lastbit tradeoff libopenblas.so.0:cblas_sgemm --shape 8x512x2048
