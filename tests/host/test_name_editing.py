"""Kernel names that the host cuts, pads or changes letter by letter."""

from host.test_values import PRELUDE

EDITS = {
    'char s[32]; snprintf(s, sizeof s, "%.*s_%02x_%*d", 2, "maxi", 10, 1, 7);': ["ma_0a_7"],
    'char s[32]; strcpy(s, "k_"); strncat(s, "half", 1);': ["k_h"],
    'std::string s = "ADD"; std::transform(s.begin(), s.end(), s.begin(), ::tolower);': ["add"],
    'std::string s = n ? "one__" : "three__"; s.pop_back(); s.erase(s.size() - 1);': ["one", "three"],
    'std::string s = n ? "f16_x" : "bf16_x"; s = s.substr(0, s.size() - 2);': ["bf16", "f16"],
    'std::string s = "k_{T}"; s.replace(s.find("{T}"), 3, "u8"); s.insert(0, "my_");': ["my_k_u8"],
}


def test_an_edited_name_is_spelled_as_the_program_spells_it(sites):
    blocks = "\n".join(f"{{ {code} GO(std::string(s).c_str(), 1); }}" for code in EDITS)
    includes = "#include <algorithm>\n#include <cctype>\n#include <cstdio>\n#include <cstring>\n#include <string>\n"
    found = sites({"e.cpp": f"{includes}{PRELUDE} RUN(bool n) {{\n{blocks}\n}}"})
    assert [site.names for site in found] == list(EDITS.values())
