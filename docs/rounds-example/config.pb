name: "product"
device_kind: "cpu"
source { exclude: "rewrites" }
frozen: "main.c"

cases { values: "n=256" }
cases { values: "n=500" }

build { command: "cc -O3 -march=native main.c product.c -o product -lm" }
check { command: "./product check $n" limits { metric: "error" times_baseline: 4 } }
measure { command: "./product time $n" timeout_seconds: 60 }
