"""A cache that is reached through helpers, and keeps numbers beside its pipelines."""

from checks.clearing import instances, template

CACHE = """
struct Entry { MTL::ComputePipelineState* state; uint32_t bytes; };
struct Cache { std::map<string, Entry*> entries; };
static Entry* cache_get(Cache* cache, const string& key) {
  if (cache->entries.find(key) == cache->entries.end()) return nullptr;
  return cache->entries[key];
}
static void cache_add(Cache* cache, const string& key, Entry* entry) { cache->entries[key] = entry; }
static Entry* build(Cache* cache, MTL::Device* gpu, MTL::Library* library, const string& key) {
  Entry* entry = new Entry();
  entry->state = load(gpu, library, "clear_64");
  cache_add(cache, key, entry);
  return entry;
}
static Entry* fetch(Cache* cache, MTL::Device* gpu, MTL::Library* library, uint32_t rows) {
  const string key = KEY;
  Entry* entry = cache_get(cache, key);
  if (!entry) {
    entry = build(cache, gpu, library, key);
    ON_MISS
  }
  ALWAYS
  return entry;
}
extern Cache* shared_cache;
"""
LAUNCH = """Entry* entry = fetch(shared_cache, gpu, library, n % 8 + 1);
  pipeline = entry->state;
  encoder->setThreadgroupMemoryLength(entry->bytes, 0);"""
SIZED = "entry->bytes = rows * 16;"


def findings_of(engine, key='"clear"', on_miss="", always=""):
    before = CACHE.replace("KEY", key).replace("ON_MISS", on_miss).replace("ALWAYS", always)
    return engine(LAUNCH, before, k_metal=template() + instances(clear_64=64))[1]


def test_a_size_that_only_a_miss_computes_must_be_in_the_key(engine):
    (finding,) = findings_of(engine, on_miss=SIZED)["jit-mismatch"]
    assert (finding.severity, "`bytes` that is cached" in finding.message) == ("error", True)
    assert findings_of(engine, key='"clear" + to_string(rows)', on_miss=SIZED) == {}


def test_a_size_that_every_call_sets_is_never_stale(engine):
    assert findings_of(engine, always=SIZED) == {}
