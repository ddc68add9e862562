// Metal Performance Shaders' matrix product, and Accelerate's, which engines fall back on beside their own kernels.
#pragma once
#include "metal.h"

__BEGIN_DECLS
enum CBLAS_ORDER { CblasRowMajor = 101, CblasColMajor };
enum CBLAS_TRANSPOSE { CblasNoTrans = 111, CblasTrans, CblasConjTrans };
void cblas_sgemm(enum CBLAS_ORDER, enum CBLAS_TRANSPOSE, enum CBLAS_TRANSPOSE, int m, int n, int k, float alpha,
                 const float *a, int lda, const float *b, int ldb, float beta, float *c, int ldc);
void cblas_sgemv(enum CBLAS_ORDER, enum CBLAS_TRANSPOSE, int m, int n, float alpha, const float *a, int lda,
                 const float *x, int x_stride, float beta, float *y, int y_stride);
void cblas_saxpy(int count, float alpha, const float *x, int x_stride, float *y, int y_stride);
void cblas_sscal(int count, float alpha, float *x, int x_stride);
float cblas_sdot(int count, const float *x, int x_stride, const float *y, int y_stride);
__END_DECLS

#ifdef __OBJC__
typedef NS_ENUM(uint32_t, MPSDataType) {
  MPSDataTypeInvalid = 0, MPSDataTypeUInt8 = 8, MPSDataTypeUInt32 = 32, MPSDataTypeFloat16 = 0x10000010,
  MPSDataTypeFloat32 = 0x10000020, MPSDataTypeInt8 = 0x20000008, MPSDataTypeInt16 = 0x20000010,
  MPSDataTypeInt32 = 0x20000020, MPSDataTypeInt64 = 0x20000040, MPSDataTypeBFloat16 = 0x90000010
};
FOUNDATION_EXPORT BOOL MPSSupportsMTLDevice(id<MTLDevice> device);
@class MPSGraph, MPSGraphTensor, MPSGraphTensorData, MPSGraphExecutable, MPSNDArray;
@class MPSGraphDevice, MPSGraphShapedType, MPSGraphOperation, MPSGraphExecutionDescriptor, MPSGraphCompilationDescriptor;
@class MPSGraphConvolution2DOpDescriptor, MPSNDArrayDescriptor, MPSVectorDescriptor, MPSKernel;
typedef NSArray<NSNumber *> MPSShape;

@interface MPSCommandBuffer : NSObject <MTLCommandBuffer>
@property(readonly) id<MTLCommandBuffer> commandBuffer, rootCommandBuffer;
+ (instancetype)commandBufferFromCommandQueue:(id<MTLCommandQueue>)queue;
+ (instancetype)commandBufferWithCommandBuffer:(id<MTLCommandBuffer>)commands;
- (void)commitAndContinue;
@end
@interface MPSMatrixDescriptor : NSObject
+ (instancetype)matrixDescriptorWithRows:(NSUInteger)rows columns:(NSUInteger)columns rowBytes:(NSUInteger)rowBytes
                                dataType:(MPSDataType)type;
+ (instancetype)matrixDescriptorWithRows:(NSUInteger)rows columns:(NSUInteger)columns matrices:(NSUInteger)matrices
                                rowBytes:(NSUInteger)rowBytes matrixBytes:(NSUInteger)matrixBytes dataType:(MPSDataType)type;
+ (size_t)rowBytesForColumns:(NSUInteger)columns dataType:(MPSDataType)type;
@end
@interface MPSMatrix : NSObject
@property(readonly) NSUInteger rows, columns, rowBytes;
@property(readonly) id<MTLBuffer> data;
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer descriptor:(MPSMatrixDescriptor *)descriptor;
- (instancetype)initWithBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset descriptor:(MPSMatrixDescriptor *)descriptor;
@end
@interface MPSVector : NSObject
@property(readonly) NSUInteger length, vectors, vectorBytes;
@property(readonly) id<MTLBuffer> data;
@end
@interface MPSImage : NSObject
@property(readonly) NSUInteger width, height, featureChannels, numberOfImages;
@property(readonly) id<MTLTexture> texture;
@end
@interface MPSMatrixMultiplication : NSObject
@property NSUInteger batchStart, batchSize;
- (instancetype)initWithDevice:(id<MTLDevice>)device resultRows:(NSUInteger)rows resultColumns:(NSUInteger)columns
               interiorColumns:(NSUInteger)interior;
- (instancetype)initWithDevice:(id<MTLDevice>)device transposeLeft:(BOOL)left transposeRight:(BOOL)right
                    resultRows:(NSUInteger)rows resultColumns:(NSUInteger)columns interiorColumns:(NSUInteger)interior
                         alpha:(double)alpha beta:(double)beta;
- (void)encodeToCommandBuffer:(id<MTLCommandBuffer>)commands leftMatrix:(MPSMatrix *)left rightMatrix:(MPSMatrix *)right
                 resultMatrix:(MPSMatrix *)result;
@end
#endif
