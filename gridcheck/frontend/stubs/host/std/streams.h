// Exceptions, streams and <filesystem>.
#pragma once

namespace std {
struct type_info {
  const char* name() const;
  size_t hash_code() const;
  bool operator==(const type_info&) const, operator!=(const type_info&) const;
};
struct type_index {
  type_index(const type_info&);
  const char* name() const;
  bool operator==(const type_index&) const, operator!=(const type_index&) const, operator<(const type_index&) const;
};
struct source_location {
  static source_location current();
  const char *file_name() const, *function_name() const;
  unsigned line() const, column() const;
};

struct exception {
  exception() noexcept;
  virtual ~exception();
  virtual const char* what() const noexcept;
};
#define GRIDCHECK_ERROR(name, base) \
  struct name : base { \
    name(); \
    explicit name(const string& message); \
    explicit name(const char* message); \
  };
GRIDCHECK_ERROR(logic_error, exception) GRIDCHECK_ERROR(runtime_error, exception) GRIDCHECK_ERROR(bad_alloc, exception)
GRIDCHECK_ERROR(bad_cast, exception) GRIDCHECK_ERROR(bad_optional_access, exception)
GRIDCHECK_ERROR(bad_variant_access, exception) GRIDCHECK_ERROR(bad_function_call, exception)
GRIDCHECK_ERROR(invalid_argument, logic_error) GRIDCHECK_ERROR(domain_error, logic_error)
GRIDCHECK_ERROR(length_error, logic_error) GRIDCHECK_ERROR(out_of_range, logic_error)
GRIDCHECK_ERROR(range_error, runtime_error) GRIDCHECK_ERROR(overflow_error, runtime_error)
GRIDCHECK_ERROR(underflow_error, runtime_error)
struct error_category {};
const error_category &generic_category(), &system_category();
struct error_code {
  error_code();
  error_code(int value, const error_category&);
  int value() const;
  string message() const;
  void clear();
  explicit operator bool() const;
};
struct system_error : runtime_error {
  system_error(error_code code, const string& message = {});
  system_error(int value, const error_category&, const string& message = {});
  const error_code& code() const;
};
using exception_ptr = const struct __exception*;
using terminate_handler = void (*)();
exception_ptr current_exception();
template <class E> exception_ptr make_exception_ptr(E);
int uncaught_exceptions();
terminate_handler set_terminate(terminate_handler), get_terminate();
GRIDCHECK_NORETURN void rethrow_exception(exception_ptr);
GRIDCHECK_NORETURN void terminate() noexcept;

using streamsize = long;
using streamoff = long long;
using streampos = long long;
struct ios_base {
  using openmode = unsigned;
  using fmtflags = unsigned;
  using iostate = unsigned;
  enum seekdir { beg, cur, end };
  static constexpr openmode app = 1, ate = 2, binary = 4, in = 8, out = 16, trunc = 32;
  static constexpr iostate goodbit = 0, badbit = 1, eofbit = 2, failbit = 4;
  static constexpr fmtflags dec = 2, fixed = 4, hex = 8, left = 32, right = 128, scientific = 256, floatfield = 260;
  struct failure : runtime_error {};
  fmtflags flags() const, flags(fmtflags), setf(fmtflags), setf(fmtflags, fmtflags);
  void unsetf(fmtflags);
  streamsize precision() const, precision(streamsize), width() const, width(streamsize);
  static bool sync_with_stdio(bool = true);
};
template <class C, class Traits = char_traits<C>> struct basic_streambuf {
  using char_type = C;
  using traits_type = Traits;
  using int_type = int;
  using pos_type = streampos;
  using off_type = streamoff;
  C *eback() const, *gptr() const, *egptr() const;
  void setg(C* first, C* next, C* last), setp(C* first, C* last), gbump(int count);
  basic_streambuf* pubsetbuf(C* bytes, streamsize count);
};
template <class C, class Traits = char_traits<C>> struct basic_ios : ios_base {
  bool good() const, eof() const, fail() const, bad() const, operator!() const;
  explicit operator bool() const;
  void clear(iostate state = goodbit), setstate(iostate), exceptions(iostate);
  C fill() const, fill(C);
  basic_streambuf<C>*rdbuf() const, *rdbuf(basic_streambuf<C>*);
};
struct __manipulator {};
__manipulator setw(int width), setprecision(int digits), setfill(char fill), put_time(const tm*, const char* format);
__manipulator quoted(string_view text);
ios_base &dec(ios_base&), &hex(ios_base&), &oct(ios_base&), &fixed(ios_base&), &scientific(ios_base&);
ios_base &defaultfloat(ios_base&), &boolalpha(ios_base&), &noboolalpha(ios_base&), &left(ios_base&), &right(ios_base&);
ios_base &showpos(ios_base&), &showbase(ios_base&), &showpoint(ios_base&), &uppercase(ios_base&), &unitbuf(ios_base&);

template <class C, class Traits = char_traits<C>> struct basic_ostream : virtual basic_ios<C> {
  basic_ostream();
  explicit basic_ostream(basic_streambuf<C>*);
  basic_ostream &operator<<(bool), &operator<<(char), &operator<<(signed char), &operator<<(unsigned char);
  basic_ostream &operator<<(short), &operator<<(unsigned short), &operator<<(int), &operator<<(unsigned);
  basic_ostream &operator<<(long), &operator<<(unsigned long), &operator<<(long long), &operator<<(unsigned long long);
  basic_ostream &operator<<(float), &operator<<(double), &operator<<(long double);
  basic_ostream &operator<<(const C*), &operator<<(const void*), &operator<<(basic_streambuf<C>*);
  template <class D> basic_ostream& operator<<(const basic_string<D>&);
  template <class D> basic_ostream& operator<<(basic_string_view<D>);
  basic_ostream &operator<<(__manipulator), &operator<<(ios_base& (*)(ios_base&));
  basic_ostream& operator<<(basic_ostream& (*)(basic_ostream&));
  basic_ostream &put(C), &write(const C* bytes, streamsize count), &flush();
  basic_ostream &seekp(streampos), &seekp(streamoff, ios_base::seekdir);
  streampos tellp();
};
template <class C, class Traits = char_traits<C>> struct basic_istream : virtual basic_ios<C> {
  basic_istream();
  explicit basic_istream(basic_streambuf<C>*);
  template <class T> requires(!__is_class(T) && !__is_enum(T)) basic_istream& operator>>(T& value);
  basic_istream &operator>>(basic_string<C>& word), &get(C&), &read(C* to, streamsize count);
  basic_istream &getline(C* to, streamsize count), &ignore(streamsize count = 1, int until = -1);
  basic_istream &seekg(streampos), &seekg(streamoff, ios_base::seekdir);
  int get(), peek();
  streampos tellg();
  streamsize gcount() const;
};
template <class C, class Traits = char_traits<C>> struct basic_iostream : basic_istream<C>, basic_ostream<C> {};
using ios = basic_ios<char>;
using streambuf = basic_streambuf<char>;
using ostream = basic_ostream<char>;
using istream = basic_istream<char>;
using iostream = basic_iostream<char>;
extern ostream cout, cerr, clog;
extern istream cin;
ostream &endl(ostream&), &ends(ostream&), &flush(ostream&);
istream &getline(istream& from, string& line, char end = '\n'), &getline(istream&& from, string& line, char end = '\n');
template <class T> ostream& operator<<(ostream&, const shared_ptr<T>&);

template <class C> struct istreambuf_iterator {
  istreambuf_iterator();
  istreambuf_iterator(basic_istream<C>&);
  istreambuf_iterator(basic_streambuf<C>*);
  C operator*() const;
  istreambuf_iterator& operator++();
};
template <class T> struct istream_iterator {
  istream_iterator();
  istream_iterator(istream&);
  const T& operator*() const;
  istream_iterator& operator++();
};
template <class T, class C = char> struct ostream_iterator : back_insert_iterator<T> {
  ostream_iterator(basic_ostream<C>&, const C* separator = nullptr);
};

namespace filesystem {
struct path {
  using value_type = char;
  static constexpr char preferred_separator = '/';
  path();
  template <convertible_to<string_view> Text> path(const Text& text);
  operator std::string() const;
  std::string string() const, generic_string() const, u8string() const;
  const std::string& native() const;
  const char* c_str() const;
  path parent_path() const, filename() const, stem() const, extension() const, lexically_normal() const;
  path root_path() const, relative_path() const;
  path &operator/=(const path&), &operator+=(const path&), &append(const path&), &concat(const path&);
  path &replace_extension(const path& = {}), &replace_filename(const path&), &remove_filename();
  bool empty() const, is_absolute() const, is_relative() const, has_extension() const, has_parent_path() const;
  bool has_filename() const;
  friend path operator/(const path&, const path&);
  friend bool operator==(const path&, const path&), operator!=(const path&, const path&);
  friend bool operator<(const path&, const path&);
  friend ostream& operator<<(ostream&, const path&);
};
struct filesystem_error : system_error {};
struct directory_entry {
  const filesystem::path& path() const;
  operator const filesystem::path&() const;
  bool is_regular_file() const, is_directory() const;
  uintmax_t file_size() const;
};
struct directory_iterator {
  template <class... A> explicit directory_iterator(const path&, A&&...);
  const directory_entry *begin() const, *end() const;
};
using recursive_directory_iterator = directory_iterator;
#define GRIDCHECK_DECLARE(Result, name) template <class... A> Result name(const path&, A&&...);
GRIDCHECK_DECLARE(bool, exists) GRIDCHECK_DECLARE(bool, is_directory) GRIDCHECK_DECLARE(bool, is_regular_file)
GRIDCHECK_DECLARE(bool, is_symlink) GRIDCHECK_DECLARE(bool, create_directory) GRIDCHECK_DECLARE(bool, remove)
GRIDCHECK_DECLARE(bool, create_directories) GRIDCHECK_DECLARE(bool, copy_file) GRIDCHECK_DECLARE(void, rename)
GRIDCHECK_DECLARE(uintmax_t, remove_all) GRIDCHECK_DECLARE(uintmax_t, file_size) GRIDCHECK_DECLARE(path, absolute)
GRIDCHECK_DECLARE(path, canonical) GRIDCHECK_DECLARE(path, weakly_canonical) GRIDCHECK_DECLARE(path, relative)
GRIDCHECK_DECLARE(path, read_symlink)
#undef GRIDCHECK_DECLARE
path current_path(), temp_directory_path();
}  // namespace filesystem

#define GRIDCHECK_STREAMS(prefix, Base) \
  template <class C> struct basic_##prefix##stringstream : Base<C> { \
    basic_##prefix##stringstream(); \
    explicit basic_##prefix##stringstream(ios_base::openmode mode); \
    explicit basic_##prefix##stringstream(const basic_string<C>& text, ios_base::openmode mode = 0); \
    basic_string<C> str() const; \
    basic_string_view<C> view() const; \
    void str(const basic_string<C>& text); \
  }; \
  template <class C> struct basic_##prefix##fstream : Base<C> { \
    basic_##prefix##fstream(); \
    explicit basic_##prefix##fstream(const filesystem::path& path, ios_base::openmode mode = 0); \
    void open(const filesystem::path& path, ios_base::openmode mode = 0), close(); \
    bool is_open() const; \
  }; \
  using prefix##stringstream = basic_##prefix##stringstream<char>; \
  using prefix##fstream = basic_##prefix##fstream<char>;
GRIDCHECK_STREAMS(o, basic_ostream) GRIDCHECK_STREAMS(i, basic_istream) GRIDCHECK_STREAMS(, basic_iostream)
}  // namespace std
