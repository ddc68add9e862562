// Metal's compute API, as metal-cpp wraps it.
#pragma once
#include "foundation_cpp.h"

#define GRIDCHECK_PROPERTY(T, getter, setter) T getter() const; void setter(T value);
#define GRIDCHECK_OBJECT_PROPERTY(T, getter, setter) T* getter() const; void setter(const T* value);
#define GRIDCHECK_LABELLED GRIDCHECK_OBJECT_PROPERTY(NS::String, label, setLabel)
#define GRIDCHECK_OWNED GRIDCHECK_LABELLED Device* device() const;

namespace MTL {
#define MTL_NAME(name) name
#define MTL_ENUM(type, name) enum name : type
#define MTL_OPTIONS(name) using name = NS::UInteger; enum : name
#include "metal_enums.inc"

struct Size {
  NS::UInteger width, height, depth;
  Size() = default;
  constexpr Size(NS::UInteger width, NS::UInteger height, NS::UInteger depth)
      : width(width), height(height), depth(depth) {}
  static constexpr Size Make(NS::UInteger width, NS::UInteger height, NS::UInteger depth) {
    return Size(width, height, depth);
  }
};
struct Origin {
  NS::UInteger x, y, z;
  Origin() = default;
  constexpr Origin(NS::UInteger x, NS::UInteger y, NS::UInteger z) : x(x), y(y), z(z) {}
  static constexpr Origin Make(NS::UInteger x, NS::UInteger y, NS::UInteger z) { return Origin(x, y, z); }
};
struct Region {
  Origin origin;
  Size size;
  Region() = default;
  Region(NS::UInteger x, NS::UInteger width) : origin(x, 0, 0), size(width, 1, 1) {}
  Region(NS::UInteger x, NS::UInteger y, NS::UInteger width, NS::UInteger height) : origin(x, y, 0), size(width, height, 1) {}
  Region(NS::UInteger x, NS::UInteger y, NS::UInteger z, NS::UInteger width, NS::UInteger height, NS::UInteger depth)
      : origin(x, y, z), size(width, height, depth) {}
  template <class... A> static Region Make1D(A... numbers) { return Region(numbers...); }
  template <class... A> static Region Make2D(A... numbers) { return Region(numbers...); }
  template <class... A> static Region Make3D(A... numbers) { return Region(numbers...); }
};

class Buffer;
class Device;
class Heap;
class CommandQueue;

struct Allocation : NS::Referencing<Allocation> { NS::UInteger allocatedSize() const; };
struct Resource : NS::Referencing<Resource, Allocation> {
  GRIDCHECK_OWNED
  StorageMode storageMode() const;
  ResourceOptions resourceOptions() const;
  Heap* heap() const;
  NS::UInteger heapOffset() const;
  PurgeableState setPurgeableState(PurgeableState state);
  void makeAliasable();
};
struct TextureDescriptor : NS::Copying<TextureDescriptor> {
  GRIDCHECK_ALLOCATED(TextureDescriptor)
  static TextureDescriptor* texture2DDescriptor(PixelFormat, NS::UInteger width, NS::UInteger height, bool mipmapped);
  GRIDCHECK_PROPERTY(TextureType, textureType, setTextureType)
  GRIDCHECK_PROPERTY(PixelFormat, pixelFormat, setPixelFormat)
  GRIDCHECK_PROPERTY(NS::UInteger, width, setWidth)
  GRIDCHECK_PROPERTY(NS::UInteger, height, setHeight)
  GRIDCHECK_PROPERTY(NS::UInteger, depth, setDepth)
  GRIDCHECK_PROPERTY(NS::UInteger, arrayLength, setArrayLength)
  GRIDCHECK_PROPERTY(NS::UInteger, mipmapLevelCount, setMipmapLevelCount)
  GRIDCHECK_PROPERTY(NS::UInteger, sampleCount, setSampleCount)
  GRIDCHECK_PROPERTY(TextureUsage, usage, setUsage)
  GRIDCHECK_PROPERTY(ResourceOptions, resourceOptions, setResourceOptions)
  GRIDCHECK_PROPERTY(CPUCacheMode, cpuCacheMode, setCpuCacheMode)
  GRIDCHECK_PROPERTY(HazardTrackingMode, hazardTrackingMode, setHazardTrackingMode)
  GRIDCHECK_PROPERTY(bool, allowGPUOptimizedContents, setAllowGPUOptimizedContents)
  static TextureDescriptor* textureCubeDescriptor(PixelFormat, NS::UInteger size, bool mipmapped);
  static TextureDescriptor* textureBufferDescriptor(PixelFormat, NS::UInteger width, ResourceOptions, TextureUsage);
  GRIDCHECK_PROPERTY(StorageMode, storageMode, setStorageMode)
};
struct Texture : NS::Referencing<Texture, Resource> {
  NS::UInteger width() const, height() const, depth() const, arrayLength() const;
  NS::UInteger mipmapLevelCount() const, sampleCount() const, bufferOffset() const, bufferBytesPerRow() const;
  PixelFormat pixelFormat() const;
  TextureType textureType() const;
  TextureUsage usage() const;
  ResourceID gpuResourceID() const;
  Buffer* buffer() const;
  Texture *newTextureView(PixelFormat), *newTextureView(PixelFormat, TextureType, NS::Range levels, NS::Range slices);
  void replaceRegion(Region region, NS::UInteger level, NS::UInteger slice, const void* bytes, NS::UInteger bytesPerRow,
                     NS::UInteger bytesPerImage);
  void getBytes(void* to, NS::UInteger bytesPerRow, NS::UInteger bytesPerImage, Region region, NS::UInteger level,
                NS::UInteger slice);
  void replaceRegion(Region region, NS::UInteger level, const void* bytes, NS::UInteger bytesPerRow);
  void getBytes(void* to, NS::UInteger bytesPerRow, Region region, NS::UInteger level);
};
struct Buffer : NS::Referencing<Buffer, Resource> {
  void* contents();
  NS::UInteger length() const;
  uint64_t gpuAddress() const;
  void didModifyRange(NS::Range range);
  Texture* newTexture(const TextureDescriptor* descriptor, NS::UInteger offset, NS::UInteger bytesPerRow);
};
struct SamplerDescriptor : NS::Copying<SamplerDescriptor> {
  GRIDCHECK_ALLOCATED(SamplerDescriptor)
  void setMinFilter(SamplerMinMagFilter), setMagFilter(SamplerMinMagFilter), setMipFilter(SamplerMipFilter);
  void setSAddressMode(SamplerAddressMode), setTAddressMode(SamplerAddressMode), setRAddressMode(SamplerAddressMode);
  void setNormalizedCoordinates(bool), setSupportArgumentBuffers(bool);
};
struct SamplerState : NS::Referencing<SamplerState> { ResourceID gpuResourceID() const; };
#define GRIDCHECK_RESOURCE_CLASS(Self) struct Self : NS::Referencing<Self, Resource> { ResourceID gpuResourceID() const; };
GRIDCHECK_RESOURCE_CLASS(AccelerationStructure) GRIDCHECK_RESOURCE_CLASS(Tensor)
GRIDCHECK_RESOURCE_CLASS(VisibleFunctionTable) GRIDCHECK_RESOURCE_CLASS(IntersectionFunctionTable)
struct HeapDescriptor : NS::Copying<HeapDescriptor> {
  GRIDCHECK_ALLOCATED(HeapDescriptor)
  GRIDCHECK_PROPERTY(NS::UInteger, size, setSize)
  GRIDCHECK_PROPERTY(HeapType, type, setType)
  GRIDCHECK_PROPERTY(StorageMode, storageMode, setStorageMode)
  GRIDCHECK_PROPERTY(CPUCacheMode, cpuCacheMode, setCpuCacheMode)
  GRIDCHECK_PROPERTY(HazardTrackingMode, hazardTrackingMode, setHazardTrackingMode)
  GRIDCHECK_PROPERTY(ResourceOptions, resourceOptions, setResourceOptions)
};
struct Heap : NS::Referencing<Heap, Allocation> {
  GRIDCHECK_OWNED
  NS::UInteger size() const, usedSize() const, currentAllocatedSize() const, maxAvailableSize(NS::UInteger alignment);
  Buffer* newBuffer(NS::UInteger length, ResourceOptions options);
  Buffer* newBuffer(NS::UInteger length, ResourceOptions options, NS::UInteger offset);
  Texture *newTexture(const TextureDescriptor* descriptor), *newTexture(const TextureDescriptor*, NS::UInteger offset);
  PurgeableState setPurgeableState(PurgeableState state);
};
struct ResidencySetDescriptor : NS::Copying<ResidencySetDescriptor> {
  GRIDCHECK_ALLOCATED(ResidencySetDescriptor)
  GRIDCHECK_LABELLED
  GRIDCHECK_PROPERTY(NS::UInteger, initialCapacity, setInitialCapacity)
};
struct ResidencySet : NS::Referencing<ResidencySet> {
  uint64_t allocatedSize() const;
  NS::UInteger allocationCount() const;
  NS::Array* allAllocations() const;
  bool containsAllocation(const Allocation* allocation);
  void addAllocation(const Allocation* allocation), addAllocations(const Allocation* const all[], NS::UInteger count);
  void removeAllocation(const Allocation* allocation), removeAllocations(const Allocation* const all[], NS::UInteger count);
  void removeAllAllocations(), requestResidency(), endResidency(), commit();
};

struct Fence : NS::Referencing<Fence> { GRIDCHECK_OWNED };
struct Event : NS::Referencing<Event> { GRIDCHECK_OWNED };
struct SharedEventListener : NS::Referencing<SharedEventListener> {
  GRIDCHECK_ALLOCATED(SharedEventListener)
  SharedEventListener* init(dispatch_queue_t queue);
};
struct SharedEvent : NS::Referencing<SharedEvent, Event> {
  GRIDCHECK_PROPERTY(uint64_t, signaledValue, setSignaledValue)
  bool waitUntilSignaledValue(uint64_t value, uint64_t milliseconds);
  void notifyListener(const SharedEventListener*, uint64_t value, const std::function<void(SharedEvent*, uint64_t)>&);
};

struct CompileOptions : NS::Copying<CompileOptions> {
  GRIDCHECK_ALLOCATED(CompileOptions)
  GRIDCHECK_OBJECT_PROPERTY(NS::Dictionary, preprocessorMacros, setPreprocessorMacros)
  GRIDCHECK_PROPERTY(bool, fastMathEnabled, setFastMathEnabled)
  GRIDCHECK_PROPERTY(bool, preserveInvariance, setPreserveInvariance)
  GRIDCHECK_PROPERTY(bool, enableLogging, setEnableLogging)
  GRIDCHECK_PROPERTY(MathMode, mathMode, setMathMode)
  GRIDCHECK_PROPERTY(MathFloatingPointFunctions, mathFloatingPointFunctions, setMathFloatingPointFunctions)
  GRIDCHECK_PROPERTY(LanguageVersion, languageVersion, setLanguageVersion)
  GRIDCHECK_PROPERTY(LibraryType, libraryType, setLibraryType)
  GRIDCHECK_PROPERTY(LibraryOptimizationLevel, optimizationLevel, setOptimizationLevel)
  GRIDCHECK_PROPERTY(NS::UInteger, maxTotalThreadsPerThreadgroup, setMaxTotalThreadsPerThreadgroup)
};
struct FunctionConstantValues : NS::Copying<FunctionConstantValues> {
  GRIDCHECK_ALLOCATED(FunctionConstantValues)
  void setConstantValue(const void* value, DataType type, NS::UInteger index);
  void setConstantValue(const void* value, DataType type, const NS::String* name);
  void setConstantValues(const void* values, DataType type, NS::Range range), reset();
};
struct FunctionDescriptor : NS::Copying<FunctionDescriptor> {
  GRIDCHECK_ALLOCATED(FunctionDescriptor)
  static FunctionDescriptor* functionDescriptor();
  GRIDCHECK_OBJECT_PROPERTY(NS::String, name, setName)
  GRIDCHECK_OBJECT_PROPERTY(NS::String, specializedName, setSpecializedName)
  GRIDCHECK_OBJECT_PROPERTY(FunctionConstantValues, constantValues, setConstantValues)
  GRIDCHECK_PROPERTY(FunctionOptions, options, setOptions)
};
struct ArgumentDescriptor : NS::Copying<ArgumentDescriptor> {
  GRIDCHECK_ALLOCATED(ArgumentDescriptor)
  static ArgumentDescriptor* argumentDescriptor();
  GRIDCHECK_PROPERTY(DataType, dataType, setDataType)
  GRIDCHECK_PROPERTY(NS::UInteger, index, setIndex)
  GRIDCHECK_PROPERTY(NS::UInteger, arrayLength, setArrayLength)
  GRIDCHECK_PROPERTY(BindingAccess, access, setAccess)
};
struct ArgumentEncoder : NS::Referencing<ArgumentEncoder> {
  NS::UInteger encodedLength() const, alignment() const;
  void setArgumentBuffer(const Buffer* buffer, NS::UInteger offset);
  void setBuffer(const Buffer* buffer, NS::UInteger offset, NS::UInteger index);
  void setArgumentBuffer(const Buffer* buffer, NS::UInteger offset, NS::UInteger element);
  void setTexture(const Texture* texture, NS::UInteger index), setSamplerState(const SamplerState*, NS::UInteger index);
  void* constantData(NS::UInteger index);
};
struct Function : NS::Referencing<Function> {
  GRIDCHECK_OWNED
  NS::String* name() const;
  FunctionType functionType() const;
  ArgumentEncoder* newArgumentEncoder(NS::UInteger index);
};
struct Library : NS::Referencing<Library> {
  GRIDCHECK_OWNED
  NS::Array* functionNames() const;
  Function* newFunction(const NS::String* name);
  Function* newFunction(const NS::String* name, const FunctionConstantValues* constantValues, NS::Error** error);
  Function* newFunction(const FunctionDescriptor* descriptor, NS::Error** error);
};
struct LinkedFunctions : NS::Copying<LinkedFunctions> {
  GRIDCHECK_ALLOCATED(LinkedFunctions)
  static LinkedFunctions* linkedFunctions();
  GRIDCHECK_OBJECT_PROPERTY(NS::Array, functions, setFunctions)
  GRIDCHECK_OBJECT_PROPERTY(NS::Array, privateFunctions, setPrivateFunctions)
};
struct ComputePipelineDescriptor : NS::Copying<ComputePipelineDescriptor> {
  GRIDCHECK_ALLOCATED(ComputePipelineDescriptor)
  GRIDCHECK_LABELLED
  GRIDCHECK_OBJECT_PROPERTY(Function, computeFunction, setComputeFunction)
  GRIDCHECK_OBJECT_PROPERTY(LinkedFunctions, linkedFunctions, setLinkedFunctions)
  GRIDCHECK_OBJECT_PROPERTY(NS::Array, binaryArchives, setBinaryArchives)
  GRIDCHECK_PROPERTY(NS::UInteger, maxTotalThreadsPerThreadgroup, setMaxTotalThreadsPerThreadgroup)
  GRIDCHECK_PROPERTY(Size, requiredThreadsPerThreadgroup, setRequiredThreadsPerThreadgroup)
  GRIDCHECK_PROPERTY(bool, supportIndirectCommandBuffers, setSupportIndirectCommandBuffers)
  GRIDCHECK_PROPERTY(bool, threadGroupSizeIsMultipleOfThreadExecutionWidth,
                     setThreadGroupSizeIsMultipleOfThreadExecutionWidth)
};
struct BinaryArchiveDescriptor : NS::Copying<BinaryArchiveDescriptor> {
  GRIDCHECK_ALLOCATED(BinaryArchiveDescriptor)
  GRIDCHECK_OBJECT_PROPERTY(NS::URL, url, setUrl)
};
struct BinaryArchive : NS::Referencing<BinaryArchive> {
  bool addComputePipelineFunctions(const ComputePipelineDescriptor* descriptor, NS::Error** error);
  bool serializeToURL(const NS::URL* url, NS::Error** error);
};
struct ComputePipelineReflection : NS::Referencing<ComputePipelineReflection> {
  NS::Array *bindings() const, *arguments() const;
};
using AutoreleasedComputePipelineReflection = ComputePipelineReflection*;
struct ComputePipelineState : NS::Referencing<ComputePipelineState, Allocation> {
  GRIDCHECK_OWNED
  NS::UInteger maxTotalThreadsPerThreadgroup() const, threadExecutionWidth() const, staticThreadgroupMemoryLength() const;
};

struct CounterSet : NS::Referencing<CounterSet> { NS::String* name() const; };
extern NS::String* const CommonCounterSetTimestamp;
struct CounterSampleBufferDescriptor : NS::Copying<CounterSampleBufferDescriptor> {
  GRIDCHECK_ALLOCATED(CounterSampleBufferDescriptor)
  GRIDCHECK_LABELLED
  GRIDCHECK_OBJECT_PROPERTY(CounterSet, counterSet, setCounterSet)
  GRIDCHECK_PROPERTY(StorageMode, storageMode, setStorageMode)
  GRIDCHECK_PROPERTY(NS::UInteger, sampleCount, setSampleCount)
};
struct CounterSampleBuffer : NS::Referencing<CounterSampleBuffer> {
  NS::UInteger sampleCount() const;
  NS::Data* resolveCounterRange(NS::Range range);
};
struct ComputePassSampleBufferAttachmentDescriptor : NS::Copying<ComputePassSampleBufferAttachmentDescriptor> {
  GRIDCHECK_OBJECT_PROPERTY(CounterSampleBuffer, sampleBuffer, setSampleBuffer)
  GRIDCHECK_PROPERTY(NS::UInteger, startOfEncoderSampleIndex, setStartOfEncoderSampleIndex)
  GRIDCHECK_PROPERTY(NS::UInteger, endOfEncoderSampleIndex, setEndOfEncoderSampleIndex)
};
struct ComputePassSampleBufferAttachmentDescriptorArray : NS::Object {
  ComputePassSampleBufferAttachmentDescriptor* object(NS::UInteger index);
};
struct ComputePassDescriptor : NS::Copying<ComputePassDescriptor> {
  GRIDCHECK_ALLOCATED(ComputePassDescriptor)
  static ComputePassDescriptor* computePassDescriptor();
  GRIDCHECK_PROPERTY(DispatchType, dispatchType, setDispatchType)
  ComputePassSampleBufferAttachmentDescriptorArray* sampleBufferAttachments() const;
};

struct IndirectCommandBufferDescriptor : NS::Copying<IndirectCommandBufferDescriptor> {
  GRIDCHECK_ALLOCATED(IndirectCommandBufferDescriptor)
  GRIDCHECK_PROPERTY(IndirectCommandType, commandTypes, setCommandTypes)
  GRIDCHECK_PROPERTY(bool, inheritBuffers, setInheritBuffers)
  GRIDCHECK_PROPERTY(bool, inheritPipelineState, setInheritPipelineState)
  GRIDCHECK_PROPERTY(NS::UInteger, maxKernelBufferBindCount, setMaxKernelBufferBindCount)
};
struct IndirectComputeCommand : NS::Referencing<IndirectComputeCommand> {
  void setComputePipelineState(const ComputePipelineState* state);
  void setKernelBuffer(const Buffer* buffer, NS::UInteger offset, NS::UInteger index);
  void setThreadgroupMemoryLength(NS::UInteger length, NS::UInteger index);
  void concurrentDispatchThreadgroups(Size threadgroupsPerGrid, Size threadsPerThreadgroup);
  void concurrentDispatchThreads(Size threadsPerGrid, Size threadsPerThreadgroup);
  void setBarrier(), reset();
};
struct IndirectCommandBuffer : NS::Referencing<IndirectCommandBuffer, Resource> {
  IndirectComputeCommand* indirectComputeCommand(NS::UInteger index);
  void reset(NS::Range range);
};

struct CommandEncoder : NS::Referencing<CommandEncoder> {
  GRIDCHECK_OWNED
  void endEncoding(), insertDebugSignpost(const NS::String*), pushDebugGroup(const NS::String*), popDebugGroup();
};
struct ComputeCommandEncoder : NS::Referencing<ComputeCommandEncoder, CommandEncoder> {
  DispatchType dispatchType() const;
  void setComputePipelineState(const ComputePipelineState* state);
  void setBytes(const void* bytes, NS::UInteger length, NS::UInteger index);
  void setBuffer(const Buffer* buffer, NS::UInteger offset, NS::UInteger index);
  void setBufferOffset(NS::UInteger offset, NS::UInteger index);
  void setBuffers(const Buffer* const buffers[], const NS::UInteger offsets[], NS::Range range);
  void setTexture(const Texture* texture, NS::UInteger index);
  void setTextures(const Texture* const textures[], NS::Range range);
  void setSamplerState(const SamplerState* sampler, NS::UInteger index);
  void setSamplerStates(const SamplerState* const samplers[], NS::Range range);
  void setAccelerationStructure(const AccelerationStructure* structure, NS::UInteger index);
  void setVisibleFunctionTable(const VisibleFunctionTable* table, NS::UInteger index);
  void setIntersectionFunctionTable(const IntersectionFunctionTable* table, NS::UInteger index);
  void setImageblockWidth(NS::UInteger width, NS::UInteger height), useHeaps(const Heap* const heaps[], NS::UInteger count);
  void setThreadgroupMemoryLength(NS::UInteger length, NS::UInteger index);
  void dispatchThreadgroups(Size threadgroupsPerGrid, Size threadsPerThreadgroup);
  void dispatchThreadgroups(const Buffer* indirectBuffer, NS::UInteger indirectBufferOffset, Size threadsPerThreadgroup);
  void dispatchThreads(Size threadsPerGrid, Size threadsPerThreadgroup);
  void executeCommandsInBuffer(const IndirectCommandBuffer* commands, NS::Range range);
  void memoryBarrier(BarrierScope scope), memoryBarrier(const Resource* const resources[], NS::UInteger count);
  void useResource(const Resource* resource, ResourceUsage usage), useHeap(const Heap* heap);
  void useResources(const Resource* const resources[], NS::UInteger count, ResourceUsage usage);
  void updateFence(const Fence* fence), waitForFence(const Fence* fence);
  void sampleCountersInBuffer(const CounterSampleBuffer* samples, NS::UInteger index, bool barrier);
};
struct BlitCommandEncoder : NS::Referencing<BlitCommandEncoder, CommandEncoder> {
  void copyFromBuffer(const Buffer* source, NS::UInteger sourceOffset, const Buffer* destination,
                      NS::UInteger destinationOffset, NS::UInteger size);
  void copyFromBuffer(const Buffer* source, NS::UInteger offset, NS::UInteger bytesPerRow, NS::UInteger bytesPerImage,
                      Size size, const Texture* destination, NS::UInteger slice, NS::UInteger level, Origin origin);
  void copyFromTexture(const Texture* source, const Texture* destination), generateMipmaps(const Texture* texture);
  void copyFromTexture(const Texture* source, NS::UInteger sourceSlice, NS::UInteger sourceLevel, Origin sourceOrigin,
                       Size size, const Texture* destination, NS::UInteger slice, NS::UInteger level, Origin origin);
  void copyFromTexture(const Texture* source, NS::UInteger sourceSlice, NS::UInteger sourceLevel, const Texture* destination,
                       NS::UInteger slice, NS::UInteger level, NS::UInteger slices, NS::UInteger levels);
  void copyFromTexture(const Texture* source, NS::UInteger slice, NS::UInteger level, Origin origin, Size size,
                       const Buffer* destination, NS::UInteger offset, NS::UInteger bytesPerRow, NS::UInteger bytesPerImage);
  void synchronizeTexture(const Texture* texture, NS::UInteger slice, NS::UInteger level);
  void fillBuffer(const Buffer* buffer, NS::Range range, uint8_t value), synchronizeResource(const Resource* resource);
  void updateFence(const Fence* fence), waitForFence(const Fence* fence);
};

class CommandBuffer;
using HandlerFunction = std::function<void(CommandBuffer*)>;
struct CommandBufferDescriptor : NS::Copying<CommandBufferDescriptor> {
  GRIDCHECK_ALLOCATED(CommandBufferDescriptor)
  GRIDCHECK_PROPERTY(bool, retainedReferences, setRetainedReferences)
  GRIDCHECK_PROPERTY(CommandBufferErrorOption, errorOptions, setErrorOptions)
};
struct CommandBuffer : NS::Referencing<CommandBuffer> {
  GRIDCHECK_OWNED
  CommandQueue* commandQueue() const;
  CommandBufferStatus status() const;
  NS::Error* error() const;
  CFTimeInterval GPUStartTime() const, GPUEndTime() const, kernelStartTime() const, kernelEndTime() const;
  ComputeCommandEncoder *computeCommandEncoder(), *computeCommandEncoder(DispatchType type);
  ComputeCommandEncoder* computeCommandEncoder(const ComputePassDescriptor* descriptor);
  BlitCommandEncoder* blitCommandEncoder();
  template <class T> void presentDrawable(const T& drawable);
  void enqueue(), commit(), waitUntilScheduled(), waitUntilCompleted();
  void addScheduledHandler(const HandlerFunction& handler), addCompletedHandler(const HandlerFunction& handler);
  void encodeSignalEvent(const Event* event, uint64_t value), encodeWait(const Event* event, uint64_t value);
  void useResidencySet(const ResidencySet* set), useResidencySets(const ResidencySet* const sets[], NS::UInteger count);
  void pushDebugGroup(const NS::String* text), popDebugGroup();
};
struct CommandQueue : NS::Referencing<CommandQueue> {
  GRIDCHECK_OWNED
  CommandBuffer *commandBuffer(), *commandBuffer(const CommandBufferDescriptor*), *commandBufferWithUnretainedReferences();
  void addResidencySet(const ResidencySet* set), addResidencySets(const ResidencySet* const sets[], NS::UInteger count);
  void removeResidencySet(const ResidencySet* set);
};

struct Architecture : NS::Copying<Architecture> { NS::String* name() const; };
struct Device : NS::Referencing<Device> {
  NS::String* name() const;
  Architecture* architecture() const;
  Size maxThreadsPerThreadgroup() const;
  NS::UInteger maxThreadgroupMemoryLength() const, maxBufferLength() const, currentAllocatedSize() const;
  uint64_t recommendedMaxWorkingSetSize() const, registryID() const, maxTransferRate() const;
  bool hasUnifiedMemory() const, lowPower() const, headless() const, removable() const;
  bool isLowPower() const, isHeadless() const, isRemovable() const;
  bool supportsFamily(GPUFamily family), supportsCounterSampling(CounterSamplingPoint point);
  ArgumentBuffersTier argumentBuffersSupport() const;
  NS::Array* counterSets() const;
  GRIDCHECK_PROPERTY(bool, shouldMaximizeConcurrentCompilation, setShouldMaximizeConcurrentCompilation)
  void sampleTimestamps(Timestamp* cpu, Timestamp* gpu);
  SizeAndAlign heapBufferSizeAndAlign(NS::UInteger length, ResourceOptions options);
  CommandQueue *newCommandQueue(), *newCommandQueue(NS::UInteger maxCommandBufferCount);
  Buffer* newBuffer(NS::UInteger length, ResourceOptions options);
  Buffer* newBuffer(const void* pointer, NS::UInteger length, ResourceOptions options);
  Buffer* newBuffer(const void* pointer, NS::UInteger length, ResourceOptions options,
                    void (^deallocator)(void*, NS::UInteger));
  Texture* newTexture(const TextureDescriptor* descriptor);
  SamplerState* newSamplerState(const SamplerDescriptor* descriptor);
  SizeAndAlign heapTextureSizeAndAlign(const TextureDescriptor* descriptor);
  NS::UInteger minimumLinearTextureAlignmentForPixelFormat(PixelFormat format);
  NS::UInteger minimumTextureBufferAlignmentForPixelFormat(PixelFormat format);
  Heap* newHeap(const HeapDescriptor* descriptor);
  Fence* newFence();
  Event* newEvent();
  SharedEvent* newSharedEvent();
  ArgumentEncoder* newArgumentEncoder(const NS::Array* arguments);
  ResidencySet* newResidencySet(const ResidencySetDescriptor* descriptor, NS::Error** error);
  BinaryArchive* newBinaryArchive(const BinaryArchiveDescriptor* descriptor, NS::Error** error);
  CounterSampleBuffer* newCounterSampleBuffer(const CounterSampleBufferDescriptor* descriptor, NS::Error** error);
  IndirectCommandBuffer* newIndirectCommandBuffer(const IndirectCommandBufferDescriptor* descriptor, NS::UInteger count,
                                                  ResourceOptions options);
  Library *newDefaultLibrary(), *newDefaultLibrary(const NS::Bundle* bundle, NS::Error** error);
  Library *newLibrary(const NS::String* path, NS::Error** error), *newLibrary(const NS::URL* url, NS::Error** error);
  Library* newLibrary(dispatch_data_t data, NS::Error** error);
  Library* newLibrary(const NS::String* source, const CompileOptions* options, NS::Error** error);
  ComputePipelineState* newComputePipelineState(const Function* function, NS::Error** error);
  ComputePipelineState* newComputePipelineState(const Function* function, PipelineOption options,
                                                const AutoreleasedComputePipelineReflection* reflection, NS::Error** error);
  ComputePipelineState* newComputePipelineState(const ComputePipelineDescriptor* descriptor, PipelineOption options,
                                                const AutoreleasedComputePipelineReflection* reflection, NS::Error** error);
};
Device* CreateSystemDefaultDevice();
NS::Array* CopyAllDevices();

struct CaptureScope : NS::Referencing<CaptureScope> { GRIDCHECK_OWNED void beginScope(), endScope(); };
struct CaptureDescriptor : NS::Copying<CaptureDescriptor> {
  GRIDCHECK_ALLOCATED(CaptureDescriptor)
  GRIDCHECK_PROPERTY(void*, captureObject, setCaptureObject)
  GRIDCHECK_PROPERTY(CaptureDestination, destination, setDestination)
  GRIDCHECK_OBJECT_PROPERTY(NS::URL, outputURL, setOutputURL)
};
struct CaptureManager : NS::Referencing<CaptureManager> {
  static CaptureManager* sharedCaptureManager();
  CaptureScope *newCaptureScope(const Device* device), *newCaptureScope(const CommandQueue* queue);
  bool supportsDestination(CaptureDestination destination), isCapturing() const;
  bool startCapture(const CaptureDescriptor* descriptor, NS::Error** error);
  void stopCapture();
};

}  // namespace MTL

// Drawing is no part of a launch, so what a source uses of it is declared on demand.
#define GRIDCHECK_NAMED(Self) struct Self : NS::Referencing<Self> {};
namespace CA {
struct MetalDrawable : NS::Referencing<MetalDrawable> { MTL::Texture* texture() const; };
}  // namespace CA

// Metal 4 encodes the same launches, but binds arguments through a table.
namespace MTL4 {
GRIDCHECK_NAMED(CommandQueue) GRIDCHECK_NAMED(CommandAllocator)
GRIDCHECK_NAMED(FunctionDescriptor) GRIDCHECK_NAMED(CompilerTaskOptions)
struct LibraryFunctionDescriptor : NS::Copying<LibraryFunctionDescriptor, FunctionDescriptor> {
  GRIDCHECK_ALLOCATED(LibraryFunctionDescriptor)
  void setName(const NS::String* name), setLibrary(const MTL::Library* library);
};
struct SpecializedFunctionDescriptor : NS::Copying<SpecializedFunctionDescriptor, FunctionDescriptor> {
  GRIDCHECK_ALLOCATED(SpecializedFunctionDescriptor)
  void setFunctionDescriptor(const FunctionDescriptor* function), setConstantValues(const MTL::FunctionConstantValues*);
};
struct ComputePipelineDescriptor : NS::Copying<ComputePipelineDescriptor> {
  GRIDCHECK_ALLOCATED(ComputePipelineDescriptor)
  GRIDCHECK_LABELLED
  void setComputeFunctionDescriptor(const FunctionDescriptor* function);
};
struct Compiler : NS::Referencing<Compiler> {
  MTL::ComputePipelineState* newComputePipelineState(const ComputePipelineDescriptor* descriptor,
                                                     const CompilerTaskOptions* options, NS::Error** error);
};
struct ArgumentTable : NS::Referencing<ArgumentTable> {
  void setAddress(MTL::GPUAddress address, NS::UInteger index), setTexture(MTL::ResourceID texture, NS::UInteger index);
  void setSamplerState(MTL::ResourceID sampler, NS::UInteger index), setResource(MTL::ResourceID, NS::UInteger index);
};
enum : NS::UInteger { VisibilityOptionNone = 0, VisibilityOptionDevice = 1, VisibilityOptionResourceAlias = 2 };
using VisibilityOptions = NS::UInteger;
struct ComputeCommandEncoder : NS::Referencing<ComputeCommandEncoder> {
  GRIDCHECK_LABELLED
  void dispatchThreadgroups(MTL::GPUAddress indirectBuffer, MTL::Size threadsPerThreadgroup);
  void dispatchThreads(MTL::GPUAddress indirectBuffer);
  void barrierAfterEncoderStages(MTL::Stages after, MTL::Stages before, VisibilityOptions options);
  void barrierAfterQueueStages(MTL::Stages after, MTL::Stages before, VisibilityOptions options);
  void barrierAfterStages(MTL::Stages after, MTL::Stages before, VisibilityOptions options);
  void setComputePipelineState(const MTL::ComputePipelineState* state), setArgumentTable(const ArgumentTable* table);
  void setThreadgroupMemoryLength(NS::UInteger length, NS::UInteger index), endEncoding();
  void dispatchThreadgroups(MTL::Size threadgroupsPerGrid, MTL::Size threadsPerThreadgroup);
  void dispatchThreads(MTL::Size threadsPerGrid, MTL::Size threadsPerThreadgroup);
};
struct CommandBuffer : NS::Referencing<CommandBuffer> {
  void beginCommandBuffer(const CommandAllocator* allocator), endCommandBuffer(), useResidencySet(const MTL::ResidencySet*);
  ComputeCommandEncoder* computeCommandEncoder();
};
}  // namespace MTL4
