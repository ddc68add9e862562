// The views and images that textures come from. What else a source uses of the user interface is declared on demand.
#pragma once
#include "metal.h"
#include "simd.h"

__BEGIN_DECLS
typedef struct __CVBuffer *CVBufferRef, *CVImageBufferRef, *CVPixelBufferRef, *CVMetalTextureRef;
typedef struct __CVMetalTextureCache *CVMetalTextureCacheRef;
typedef int32_t CVReturn;
enum { kCVReturnSuccess };
size_t CVPixelBufferGetWidth(CVPixelBufferRef pixels), CVPixelBufferGetHeight(CVPixelBufferRef pixels);
size_t CVPixelBufferGetBytesPerRow(CVPixelBufferRef pixels);
void *CVPixelBufferGetBaseAddress(CVPixelBufferRef pixels);
#ifdef __OBJC__
id<MTLTexture> CVMetalTextureGetTexture(CVMetalTextureRef image);
#endif
__END_DECLS

#ifdef __OBJC__
#define GRIDCHECK_FRAMED @property CGRect bounds, frame;
@interface CALayer : NSObject GRIDCHECK_FRAMED @property CGFloat contentsScale; @end
@interface NSView : NSObject GRIDCHECK_FRAMED @property(retain) CALayer *layer; @end
@interface UIView : NSObject GRIDCHECK_FRAMED @property(retain) CALayer *layer; @end
@interface CAMetalLayer : CALayer
@property(retain) id<MTLDevice> device;
@property CGSize drawableSize;
@property MTLPixelFormat pixelFormat;
- (id<CAMetalDrawable>)nextDrawable;
@end
@protocol MTKViewDelegate <NSObject> @end
@interface MTKView : NSView
@property(retain) id<MTLDevice> device;
@property(assign) id<MTKViewDelegate> delegate;
@property CGSize drawableSize;
@property MTLPixelFormat colorPixelFormat, depthStencilPixelFormat;
@property MTLClearColor clearColor;
@property NSUInteger sampleCount;
@property(readonly) id<CAMetalDrawable> currentDrawable;
@property(readonly) id<MTLTexture> depthStencilTexture;
@end
#endif
