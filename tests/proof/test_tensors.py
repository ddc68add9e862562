"""Products of Metal 4 tensors, whose depth is not cut to the tensor."""

from proof.small_engine import CHECKS, table_test

PRODUCT = """
  auto x = tensor((device float*)in, dextents<int, 2>(a.k, 8));
  auto y = tensor(out, dextents<int, 2>(8, 8));
  mpp::tensor_ops::matmul2d<mpp::tensor_ops::matmul2d_descriptor(8, 8, 16, false, true), execution_simdgroups<1>> op;
  auto sum = op.get_destination_cooperative_tensor<decltype(x), decltype(x), float>();
  for (uint k = 0; k < a.k; k += 16) { auto part = x.SLICE(k, 0); op.run(part, part, sum); }
  sum.store(y);
"""
LAUNCH = "GROUPS(1, 1, 1, 32, 1, 1)"
WHOLE_TILES = CHECKS + "NEED(k % 16 == 0);"

reports, test_products = table_test(
    [
        (PRODUCT.replace("SLICE", "slice"), LAUNCH, "tile-not-divisor"),
        (PRODUCT.replace("SLICE", "slice"), LAUNCH, WHOLE_TILES, "proved"),
        # The descriptor says how deep a product is, whatever extents its slices are given.
        (PRODUCT.replace("SLICE", "slice<8, 16>"), LAUNCH, WHOLE_TILES, "proved"),
    ]
)
