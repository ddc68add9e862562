"""A base class launches, and each subclass supplies the kernel, the grid and the arguments."""

import gridcheck

BASE = """
    #include <Metal/Metal.hpp>
    struct Tensor { MTL::Buffer* data; uint32_t count; };
    extern MTL::Library* library;
    struct Layer {
      MTL::Buffer* arguments;
      virtual const char* kernel() = 0;
      virtual uint32_t groups(const Tensor& out) { return (out.count + 31) / 32; }
      virtual void reshape(const Tensor& out) {
        arguments = library->device()->newBuffer(&out.count, 4, MTL::ResourceStorageModeShared);
      }
      virtual void forward(const Tensor& out);
    };
    extern MTL::ComputeCommandEncoder* enc;
    void Layer::forward(const Tensor& out) {
      auto function = library->newFunction(NS::String::string(kernel(), NS::UTF8StringEncoding));
      enc->setComputePipelineState(library->device()->newComputePipelineState(function, (NS::Error**)nullptr));
      enc->setBuffer(out.data, 0, 0);
      enc->setBuffer(arguments, 0, 1);
      enc->dispatchThreadgroups(MTL::Size(groups(out), 1, 1), MTL::Size(32, 1, 1));
    }
    #define DERIVE(name, ...) struct name : Layer { const char* kernel() override; __VA_ARGS__ }
    #define LAYER(name, ...) DERIVE(name##Layer, __VA_ARGS__)
    LAYER(Floor, uint32_t groups(const Tensor& out) override { return out.count / 32; });
    const char* FloorLayer::kernel() { return "fill"; }
    LAYER(Typo);
    const char* TypoLayer::kernel() { return "fil"; }
    LAYER(Apart, void forward(const Tensor&) override {});
    const char* ApartLayer::kernel() { return "unused"; }
"""
KERNEL = """
    kernel void fill(device float* out [[buffer(0)]], constant uint& n [[buffer(1)]],
                     uint i [[thread_position_in_grid]]) { if (i < n) out[i] = 0; }
"""


def test_each_subclass_has_a_verdict_of_its_own(write):
    plain = [f'LAYER(Plain{i});\nconst char* Plain{i}Layer::kernel() {{ return "fill"; }}\n' for i in range(2)]
    report = gridcheck.check(write({"a.cpp": BASE + "".join(plain), "a.metal": KERNEL}), cache=False, jobs=1)
    statuses = {launch.function.partition("::")[0]: launch.status for launch in report.launches}
    assert statuses == {"FloorLayer": "failed", "TypoLayer": "failed"} | {f"Plain{i}Layer": "proved" for i in range(2)}
    assert [finding.rule for finding in report.findings] == ["grid-undercover", "missing-kernel"]
    assert any("was last given the same `out`" in each.message for each in report.launches[-1].assumptions)


def test_more_subclasses_than_can_be_followed_together_are_followed_apart(sites):
    many = [f'LAYER(Plain{i});\nconst char* Plain{i}Layer::kernel() {{ return "k{i}"; }}\n' for i in range(15)]
    names = [name for site in sites({"a.cpp": BASE + "".join(many)}) for name in site.names]
    assert set(names) == {"fill", "fil", *(f"k{i}" for i in range(15))}
