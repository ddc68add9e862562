// What the names of an absent header are declared as. Nothing is known of such a value, not even its size.
#pragma once

#ifdef __cplusplus
struct __absent {
  template <class... A> __absent(const A&...);
  template <class T> __absent(std::initializer_list<T>);
  template <class T> operator T() const;
  operator long() const;
  template <class... A> __absent& operator()(A&&...) const;
  template <class T> __absent& operator[](const T&) const;
  __absent *operator->() const, &operator*() const, &operator-() const, &operator~() const;
  __absent &operator++() const, &operator--() const, &operator++(int) const, &operator--(int) const;
  __absent *begin() const, *end() const;
  GRIDCHECK_ABSENT_MEMBERS
};

// A class of the project's that derives from an absent one keeps its own operators.
template <class T> concept __is_absent = __is_same(T, __absent) || __is_same(typename T::__self, T);
#define GRIDCHECK_ABSENT_OPERATOR(Result, op) \
  template <class A, class B> requires(__is_absent<A> || __is_absent<B>) Result operator op(const A&, const B&);
#define GRIDCHECK_ABSENT_ARITHMETIC(op) \
  GRIDCHECK_ABSENT_OPERATOR(__absent&, op) \
  template <class A, class B> requires(__is_absent<A> || __is_absent<B>) A& operator op##=(A&, const B&);
GRIDCHECK_ABSENT_ARITHMETIC(+) GRIDCHECK_ABSENT_ARITHMETIC(-) GRIDCHECK_ABSENT_ARITHMETIC(*) GRIDCHECK_ABSENT_ARITHMETIC(/)
GRIDCHECK_ABSENT_ARITHMETIC(%) GRIDCHECK_ABSENT_ARITHMETIC(&) GRIDCHECK_ABSENT_ARITHMETIC(|) GRIDCHECK_ABSENT_ARITHMETIC(^)
GRIDCHECK_ABSENT_OPERATOR(bool, ==) GRIDCHECK_ABSENT_OPERATOR(bool, !=) GRIDCHECK_ABSENT_OPERATOR(bool, <)
GRIDCHECK_ABSENT_OPERATOR(bool, >) GRIDCHECK_ABSENT_OPERATOR(bool, <=) GRIDCHECK_ABSENT_OPERATOR(bool, >=)
template <__is_absent A, class B> __absent& operator<<(const A&, const B&);
template <__is_absent A, class B> __absent& operator>>(const A&, B&&);

#define GRIDCHECK_ABSENT_TYPE(Self, ...) struct Self : __absent { using __self = Self; using __absent::__absent; __VA_ARGS__ };
#else
// C converts an enumeration to and from any number or pointer.
typedef enum __absent : long { __absent_value } __absent;
#define GRIDCHECK_ABSENT_TYPE(Self, ...) typedef enum __absent_##Self : long { __absent_value_##Self } Self;
#endif
