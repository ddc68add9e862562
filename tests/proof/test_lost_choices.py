"""A value that the analysis lost withholds a finding only if it decides which kernel runs."""

import pytest
from proof.small_engine import check, summary

HOST = """extern MTL::Library* cached_library();
  if (MTL::Library* cached = cached_library()) {
    NS::Error* error = nullptr;
    auto* function = cached->newFunction(MTLSTR("%s"), MTL::FunctionConstantValues::alloc()->init(), &error);
    enc->setComputePipelineState(library->device()->newComputePipelineState(function, &error));
  }
  GROUPS(n / 64, 1, 1, 64, 1, 1)"""
OTHER = "kernel void other(PARAMETERS) { for (uint i = p.x; i < a.n; i += all.x) out[i] = 1; }"


@pytest.mark.parametrize(("name", "expected"), [("work", "grid-undercover"), ("other", "unknown")])
def test_one_kernel_from_either_of_two_libraries(tmp_path, name, expected):
    checks = "NEED(n >= 64 && n <= 4096);"
    assert summary(check(tmp_path, HOST % name, "if (p.x < a.n) out[p.x] = 1;", checks, OTHER)) == expected
