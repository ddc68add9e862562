// <string>, <string_view>, <charconv>, <format> and <regex>.
#pragma once

namespace std {
template <class C> struct char_traits {
  using char_type = C;
  using int_type = int;
  static size_t length(const C* text);
  static int compare(const C* a, const C* b, size_t count), eof();
};

#define GRIDCHECK_SEARCH(name, start) \
  size_t name(basic_string_view<C> text, size_t position = start) const, name(C, size_t position = start) const;
#define GRIDCHECK_TEXT_MEMBERS(Self) \
  using value_type = C; \
  using traits_type = Traits; \
  using size_type = size_t; \
  using difference_type = ptrdiff_t; \
  using const_iterator = const C*; \
  static constexpr size_t npos = size_t(-1); \
  size_t max_size() const, copy(C* to, size_t count, size_t position = 0) const; \
  const C &at(size_t) const, &front() const, &back() const, *cbegin() const, *cend() const; \
  reverse_iterator<const C*> rbegin() const, rend() const; \
  int compare(basic_string_view<C>) const, compare(size_t position, size_t count, basic_string_view<C>) const; \
  bool starts_with(basic_string_view<C>) const, ends_with(basic_string_view<C>) const; \
  bool starts_with(C) const, ends_with(C) const, contains(basic_string_view<C>) const, contains(C) const; \
  GRIDCHECK_SEARCH(find, 0) GRIDCHECK_SEARCH(find_first_of, 0) GRIDCHECK_SEARCH(find_first_not_of, 0) \
  GRIDCHECK_SEARCH(rfind, npos) GRIDCHECK_SEARCH(find_last_of, npos) GRIDCHECK_SEARCH(find_last_not_of, npos)

template <class C, class Traits = char_traits<C>> struct basic_string_view {
  GRIDCHECK_TEXT_MEMBERS(basic_string_view)
  using iterator = const C*;
  GRIDCHECK_MODELLED constexpr basic_string_view() noexcept {}
  // The fields and bodies let a constant expression read a name.
  const C* __first = nullptr;
  size_t __count = 0;
  GRIDCHECK_MODELLED constexpr basic_string_view(const C* text) : __first(text) { while (text[__count]) ++__count; }
  GRIDCHECK_MODELLED constexpr basic_string_view(const C* text, size_t count) : __first(text), __count(count) {}
  GRIDCHECK_MODELLED constexpr size_t size() const { return __count; }
  GRIDCHECK_MODELLED constexpr size_t length() const { return __count; }
  GRIDCHECK_MODELLED constexpr bool empty() const { return !__count; }
  GRIDCHECK_MODELLED constexpr const C& operator[](size_t index) const { return __first[index]; }
  GRIDCHECK_MODELLED constexpr const C* data() const { return __first; }
  GRIDCHECK_MODELLED constexpr const C* begin() const { return __first; }
  GRIDCHECK_MODELLED constexpr const C* end() const { return __first + __count; }
  GRIDCHECK_MODELLED constexpr basic_string_view substr(size_t position = 0, size_t count = npos) const {
    return {__first + position, count < __count - position ? count : __count - position};
  }
  void remove_prefix(size_t count), remove_suffix(size_t count);
};

template <class C, class Traits = char_traits<C>, class Allocator = allocator<C>> struct basic_string {
  GRIDCHECK_TEXT_MEMBERS(basic_string)
  using iterator = C*;
  size_t size() const, length() const;
  bool empty() const;
  const C &operator[](size_t) const, *data() const, *begin() const, *end() const;
  basic_string substr(size_t position = 0, size_t count = npos) const;
  basic_string();
  basic_string(const C* text);
  basic_string(const C* text, size_t count);
  basic_string(size_t count, C character);
  basic_string(const basic_string& text, size_t position, size_t count = npos);
  basic_string(initializer_list<C> characters);
  explicit basic_string(basic_string_view<C> text);
  template <__iterator I> basic_string(I first, I last);
  operator basic_string_view<C>() const noexcept;
  const C* c_str() const;
  C &operator[](size_t), &at(size_t), &front(), &back(), *data(), *begin(), *end();
  size_t capacity() const;
  void clear(), reserve(size_t), resize(size_t count, C fill = C()), shrink_to_fit(), swap(basic_string&);
  void push_back(C), pop_back();

  // A view is taken through a template, as in the standard, so that a literal or a braced list has one best match.
#define GRIDCHECK_TAKES_TEXT(name, ...) \
  basic_string& name(__VA_ARGS__ __VA_OPT__(, ) const C* text); \
  template <same_as<basic_string_view<C>> View> basic_string& name(__VA_ARGS__ __VA_OPT__(, ) View text);
  GRIDCHECK_TAKES_TEXT(operator=) GRIDCHECK_TAKES_TEXT(operator+=) GRIDCHECK_TAKES_TEXT(append)
  GRIDCHECK_TAKES_TEXT(assign) GRIDCHECK_TAKES_TEXT(insert, size_t position)
  GRIDCHECK_TAKES_TEXT(replace, size_t position, size_t count)
  template <same_as<C> Character> basic_string& operator=(Character);
  basic_string &operator+=(const basic_string& text), &operator+=(C character);
  basic_string &append(const basic_string& text), &append(const C* text, size_t count), &append(size_t count, C);
  basic_string &assign(const basic_string& text), &assign(const C* text, size_t count), &assign(size_t count, C);
  basic_string& append(const basic_string& text, size_t position, size_t count = npos);
  template <__iterator I> basic_string& append(I first, I last);
  template <__iterator I> basic_string& assign(I first, I last);
  basic_string &insert(size_t position, const basic_string& text), &insert(size_t position, size_t count, C);
  basic_string& replace(size_t position, size_t count, const basic_string& text);
  template <__iterator I, class... A> basic_string& replace(I first, I last, const A&... text);
  basic_string& erase(size_t position = 0, size_t count = npos);
  template <__iterator I> C* insert(I position, C);
  template <__iterator I> C* insert(const C* position, I first, I last);
  template <__iterator I> C* erase(I position);
  template <__iterator I> C* erase(I first, const C* last);
};
using string = basic_string<char>;
using wstring = basic_string<wchar_t>;
using u8string = basic_string<char8_t>;
using u16string = basic_string<char16_t>;
using u32string = basic_string<char32_t>;
using string_view = basic_string_view<char>;
using wstring_view = basic_string_view<wchar_t>;

template <class C> basic_string<C> operator+(const basic_string<C>&, const basic_string<C>&);
template <class C> basic_string<C> operator+(const basic_string<C>&, const C*);
template <class C> basic_string<C> operator+(const C*, const basic_string<C>&);
template <class C> basic_string<C> operator+(const basic_string<C>&, C);
template <class C> basic_string<C> operator+(C, const basic_string<C>&);
#define GRIDCHECK_COMPARE(op) \
  template <class C> bool operator op(const basic_string<C>&, const basic_string<C>&); \
  template <class C> bool operator op(const basic_string<C>&, const C*); \
  template <class C> bool operator op(const C*, const basic_string<C>&); \
  template <class C> bool operator op(basic_string_view<C>, basic_string_view<C>); \
  template <class C> bool operator op(basic_string_view<C>, const C*); \
  template <class C> bool operator op(const C*, basic_string_view<C>); \
  template <class C> bool operator op(basic_string_view<C>, const basic_string<C>&); \
  template <class C> bool operator op(const basic_string<C>&, basic_string_view<C>);
GRIDCHECK_COMPARISONS(GRIDCHECK_COMPARE)
#undef GRIDCHECK_COMPARE
GRIDCHECK_MODELLED constexpr bool operator==(string_view a, string_view b) {
  for (size_t i = 0; i < a.size() && a.size() == b.size(); ++i) if (a[i] != b[i]) return false;
  return a.size() == b.size();
}
template <class C> strong_ordering operator<=>(const basic_string<C>&, const basic_string<C>&);
template <class C> strong_ordering operator<=>(basic_string_view<C>, basic_string_view<C>);

string to_string(int), to_string(unsigned), to_string(long), to_string(unsigned long), to_string(long long);
string to_string(unsigned long long), to_string(float), to_string(double), to_string(long double);
int stoi(const string& text, size_t* used = nullptr, int base = 10);
long stol(const string& text, size_t* used = nullptr, int base = 10);
long long stoll(const string& text, size_t* used = nullptr, int base = 10);
unsigned long stoul(const string& text, size_t* used = nullptr, int base = 10);
unsigned long long stoull(const string& text, size_t* used = nullptr, int base = 10);
float stof(const string& text, size_t* used = nullptr);
double stod(const string& text, size_t* used = nullptr);

inline namespace literals {
inline namespace string_literals {
inline string operator""s(const char* text, size_t) { return string(text); }
}
inline namespace string_view_literals {
constexpr string_view operator""sv(const char* text, size_t) { return string_view(text); }
}
}  // namespace literals

enum class errc { no_such_file_or_directory = 2, invalid_argument = 22, result_out_of_range = 34 };
struct from_chars_result { const char* ptr; errc ec; };
struct to_chars_result { char* ptr; errc ec; };
template <class T> from_chars_result from_chars(const char* first, const char* last, T& value, int base = 10);
template <class T> to_chars_result to_chars(char* first, char* last, T value, int base = 10);

template <class... A> using format_string = string_view;
template <class T, class C = char> struct formatter;
struct format_args {};
template <class... A> format_args make_format_args(const A&...);
string vformat(string_view pattern, format_args);
template <class... A> string format(string_view pattern, const A&... values);
template <class O, class... A> O format_to(O to, string_view pattern, const A&... values);
template <class... A> void print(string_view pattern, const A&... values);
template <class... A> void println(string_view pattern = {}, const A&... values);
template <class... A> void print(FILE* file, string_view pattern, const A&... values);
template <class... A> void println(FILE* file, string_view pattern, const A&... values);

struct regex {
  enum flag_type { ECMAScript = 0, icase = 1, optimize = 4 };
  regex();
  explicit regex(string_view pattern, int flags = 0);
};
struct ssub_match {
  bool matched;
  string str() const;
  operator string() const;
};
struct smatch {
  const ssub_match &operator[](size_t) const, &prefix() const, &suffix() const;
  string str(size_t group = 0) const;
  size_t size() const, position(size_t group = 0) const, length(size_t group = 0) const;
  bool empty() const;
};
using cmatch = smatch;
bool regex_match(string_view, const regex&), regex_match(string_view, smatch&, const regex&);
bool regex_search(string_view, const regex&), regex_search(string_view, smatch&, const regex&);
string regex_replace(string_view text, const regex& pattern, string_view replacement);
}  // namespace std
