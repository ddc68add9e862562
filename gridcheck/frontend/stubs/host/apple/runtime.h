// The Objective-C runtime, which C and C++ can see too.
#pragma once
#include "../c/bool.h"

typedef bool BOOL;
#ifdef __cplusplus
#define nil nullptr
#else
#define nil NULL
#endif
#define Nil nil
#ifndef TRUE
#define TRUE 1
#endif
#ifndef FALSE
#define FALSE 0
#endif

#ifdef __OBJC__
#define YES __objc_yes
#define NO __objc_no
#else
#define YES true
#define NO false
typedef void *id;
typedef struct objc_class *Class;
typedef struct objc_selector *SEL;
#endif

__BEGIN_DECLS
void objc_msgSend(void);
Class objc_getClass(const char *name), objc_lookUpClass(const char *name);
SEL sel_registerName(const char *name);
__END_DECLS
