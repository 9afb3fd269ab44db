// Checks or times the kernel. Every trial compiles this file, so nothing that it includes may pull
// in a heavy standard header such as <vector>, <chrono> or <cmath>.
#include "harness/command_line.h"
#include "kernel/matmul.h"

int main(int argc, char** argv) {
  return cpu_matmul::RunCommandLine(argc, argv, cpu_matmul::Matmul<>::Run);
}
