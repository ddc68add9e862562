"""A value that the analysis lost withholds a finding only if it decides which kernel runs."""

import pytest
from proof.small_engine import summary

import gridcheck

HOST = """
#import <Metal/Metal.h>
NSURL* find_library(void);
void run(id<MTLDevice> device, id<MTLComputeCommandEncoder> enc, id<MTLBuffer> out, uint32_t n, bool wide) {
  if (n < 64 || n > 4096) return;
  NSError* error = nil;
  NSURL* built = find_library();
  id<MTLLibrary> library;
  if (built) {
    library = [device newLibraryWithURL:built error:&error];
  } else {
    NSString* source = [NSString stringWithContentsOfFile:@"k.metal" encoding:NSUTF8StringEncoding error:&error];
    NSMutableDictionary* macros = [NSMutableDictionary dictionary];
    if (wide) [macros setObject:@"1" forKey:@"WIDE"];
    MTLCompileOptions* options = [MTLCompileOptions new];
    options.preprocessorMacros = macros;
    library = [device newLibraryWithSource:source options:options error:&error];
  }
  id<MTLFunction> function = [library newFunctionWithName:built ? @"%s" : @"work"];
  [enc setComputePipelineState:[device newComputePipelineStateWithFunction:function error:&error]];
  [enc setBuffer:out offset:0 atIndex:0];
  [enc setBytes:&n length:sizeof n atIndex:1];
  [enc dispatchThreadgroups:MTLSizeMake(n / 64, 1, 1) threadsPerThreadgroup:MTLSizeMake(64, 1, 1)];
}
"""
KERNELS = """
#include <metal_stdlib>
#define PARAMETERS device float* out, constant uint& n, uint i [[thread_position_in_grid]]
kernel void work(PARAMETERS) { if (i < n) out[i] = 1; }
kernel void other(PARAMETERS, uint all [[threads_per_grid]]) { for (; i < n; i += all) out[i] = 1; }
#if defined(WIDE)
kernel void wide(PARAMETERS) { if (i < n) out[i] = 2; }
#endif
"""


@pytest.mark.parametrize(("name", "expected"), [("work", "grid-undercover"), ("other", "unknown")])
def test_one_kernel_from_either_of_two_libraries(tmp_path, name, expected):
    (tmp_path / "host.m").write_text(HOST % name)
    (tmp_path / "k.metal").write_text(KERNELS)
    assert summary(gridcheck.check(tmp_path, jobs=1, cache=False)) == expected
