"""Working a launch's equalities into its terms."""

from gridcheck.records.launch import Launch
from gridcheck.records.run import HostRun
from gridcheck.records.specialize import specialize
from gridcheck.symbolic import terms as t
from gridcheck.symbolic.values import Record, handle


def test_what_is_known_of_an_object_holds_for_one_found_equal_to_it_later():
    first, second = handle("a", t.INPUT), handle("other", t.INPUT)
    first_size, second_size = (t.symbol(".size", 0, 99, 0, (each,)) for each in (first, second))
    # The objects are equal only once the size is known, so the size is substituted first.
    condition = t.both(t.equal(first_size, 7), t.either(t.less(first_size, 7), t.equal(first, second)))
    one = (t.ONE, t.ONE, t.ONE)
    launch = Launch((), condition, t.ZERO, (second_size, t.ONE, t.ONE), None, one, False, Record({}), Record({}))
    _, special = specialize(HostRun(None, [launch]), launch)
    assert special.grid[0].value == 7


def test_an_axis_that_may_be_absent_is_one_input(sites):
    source = """
        #include <Metal/Metal.hpp>
        int axis(const std::vector<int>& shape, int i) { return shape.size() > i ? shape[i] : 1; }
        void run(MTL::ComputeCommandEncoder* enc, MTL::Library* library, const std::vector<int>& shape) {
          int plane = 1, row = 1;
          for (int i = 2; i < shape.size(); i++) plane *= shape[i];
          for (int i = 3; i < shape.size(); i++) row *= shape[i];
          auto function = library->newFunction(NS::String::string("a", NS::UTF8StringEncoding));
          enc->setComputePipelineState(library->device()->newComputePipelineState(function, (NS::Error**)nullptr));
          enc->dispatchThreads(MTL::Size(plane, axis(shape, 2) * row, axis(shape, 3)), MTL::Size(1, 1, 1));
        }"""
    (site,) = sites({"a.cpp": source})
    assert site.launch.grid[0] is site.launch.grid[1]
    assert site.grid[2] == "shape[3]"
