// The Metal language and standard library, as C++ declarations. Every Metal source is parsed after this file.
//
// A function has a body only if a constant expression may call it, and then the body computes the true value.
#include "language.h"
#include "traits.h"
#include "limits.h"
#include "vectors.h"
#include "functions.h"
#include "threads.h"
#ifdef __GC_TEXTURES
#include "textures.h"
#endif
#ifdef __GC_TENSORS
#include "tensors.h"
#endif
#ifdef __GC_GRAPHICS
#include "graphics.h"
#endif
#ifdef __GC_RAYS
#include "rays.h"
#endif
