// Metal's enumerations, which Objective-C and metal-cpp spell alike but for the prefix.
// The includer defines MTL_NAME(name), MTL_ENUM(type, name) and MTL_OPTIONS(name).

MTL_ENUM(unsigned long, DataType) {
  MTL_NAME(DataTypeNone) = 0, MTL_NAME(DataTypeStruct), MTL_NAME(DataTypeArray), MTL_NAME(DataTypeFloat) = 3,
  MTL_NAME(DataTypeFloat2), MTL_NAME(DataTypeFloat3), MTL_NAME(DataTypeFloat4), MTL_NAME(DataTypeFloat2x2) = 7,
  MTL_NAME(DataTypeFloat3x3) = 11, MTL_NAME(DataTypeFloat4x4) = 15, MTL_NAME(DataTypeHalf) = 16,
  MTL_NAME(DataTypeHalf2), MTL_NAME(DataTypeHalf3), MTL_NAME(DataTypeHalf4), MTL_NAME(DataTypeInt) = 29,
  MTL_NAME(DataTypeInt2), MTL_NAME(DataTypeInt3), MTL_NAME(DataTypeInt4), MTL_NAME(DataTypeUInt) = 33,
  MTL_NAME(DataTypeUInt2), MTL_NAME(DataTypeUInt3), MTL_NAME(DataTypeUInt4), MTL_NAME(DataTypeShort) = 37,
  MTL_NAME(DataTypeShort2), MTL_NAME(DataTypeShort3), MTL_NAME(DataTypeShort4), MTL_NAME(DataTypeUShort) = 41,
  MTL_NAME(DataTypeUShort2), MTL_NAME(DataTypeUShort3), MTL_NAME(DataTypeUShort4), MTL_NAME(DataTypeChar) = 45,
  MTL_NAME(DataTypeChar2), MTL_NAME(DataTypeChar3), MTL_NAME(DataTypeChar4), MTL_NAME(DataTypeUChar) = 49,
  MTL_NAME(DataTypeUChar2), MTL_NAME(DataTypeUChar3), MTL_NAME(DataTypeUChar4), MTL_NAME(DataTypeBool) = 53,
  MTL_NAME(DataTypeBool2), MTL_NAME(DataTypeBool3), MTL_NAME(DataTypeBool4), MTL_NAME(DataTypeTexture) = 58,
  MTL_NAME(DataTypeSampler), MTL_NAME(DataTypePointer), MTL_NAME(DataTypeLong) = 81, MTL_NAME(DataTypeLong2),
  MTL_NAME(DataTypeLong3), MTL_NAME(DataTypeLong4), MTL_NAME(DataTypeULong) = 85, MTL_NAME(DataTypeULong2),
  MTL_NAME(DataTypeULong3), MTL_NAME(DataTypeULong4), MTL_NAME(DataTypeBFloat) = 121, MTL_NAME(DataTypeBFloat2),
  MTL_NAME(DataTypeBFloat3), MTL_NAME(DataTypeBFloat4)
};
MTL_ENUM(long, GPUFamily) {
  MTL_NAME(GPUFamilyApple1) = 1001, MTL_NAME(GPUFamilyApple2), MTL_NAME(GPUFamilyApple3), MTL_NAME(GPUFamilyApple4),
  MTL_NAME(GPUFamilyApple5), MTL_NAME(GPUFamilyApple6), MTL_NAME(GPUFamilyApple7), MTL_NAME(GPUFamilyApple8),
  MTL_NAME(GPUFamilyApple9), MTL_NAME(GPUFamilyApple10), MTL_NAME(GPUFamilyMac1) = 2001, MTL_NAME(GPUFamilyMac2),
  MTL_NAME(GPUFamilyCommon1) = 3001, MTL_NAME(GPUFamilyCommon2), MTL_NAME(GPUFamilyCommon3),
  MTL_NAME(GPUFamilyMacCatalyst1) = 4001, MTL_NAME(GPUFamilyMacCatalyst2), MTL_NAME(GPUFamilyMetal3) = 5001,
  MTL_NAME(GPUFamilyMetal4)
};
MTL_ENUM(unsigned long, LanguageVersion) {
  MTL_NAME(LanguageVersion1_1) = 0x10001, MTL_NAME(LanguageVersion1_2), MTL_NAME(LanguageVersion2_0) = 0x20000,
  MTL_NAME(LanguageVersion2_1), MTL_NAME(LanguageVersion2_2), MTL_NAME(LanguageVersion2_3),
  MTL_NAME(LanguageVersion2_4), MTL_NAME(LanguageVersion3_0) = 0x30000, MTL_NAME(LanguageVersion3_1),
  MTL_NAME(LanguageVersion3_2), MTL_NAME(LanguageVersion4_0) = 0x40000, MTL_NAME(LanguageVersion4_1)
};
MTL_ENUM(long, MathMode) { MTL_NAME(MathModeSafe), MTL_NAME(MathModeRelaxed), MTL_NAME(MathModeFast) };
MTL_ENUM(long, MathFloatingPointFunctions) {
  MTL_NAME(MathFloatingPointFunctionsFast), MTL_NAME(MathFloatingPointFunctionsPrecise)
};
MTL_ENUM(long, LibraryType) { MTL_NAME(LibraryTypeExecutable), MTL_NAME(LibraryTypeDynamic) };
MTL_ENUM(long, LibraryOptimizationLevel) {
  MTL_NAME(LibraryOptimizationLevelDefault), MTL_NAME(LibraryOptimizationLevelSize)
};
MTL_ENUM(unsigned long, FunctionType) {
  MTL_NAME(FunctionTypeVertex) = 1, MTL_NAME(FunctionTypeFragment), MTL_NAME(FunctionTypeKernel)
};
MTL_ENUM(unsigned long, DispatchType) { MTL_NAME(DispatchTypeSerial), MTL_NAME(DispatchTypeConcurrent) };
MTL_ENUM(unsigned long, CommandBufferStatus) {
  MTL_NAME(CommandBufferStatusNotEnqueued), MTL_NAME(CommandBufferStatusEnqueued),
  MTL_NAME(CommandBufferStatusCommitted), MTL_NAME(CommandBufferStatusScheduled),
  MTL_NAME(CommandBufferStatusCompleted), MTL_NAME(CommandBufferStatusError)
};
MTL_ENUM(unsigned long, CommandBufferError) {
  MTL_NAME(CommandBufferErrorNone), MTL_NAME(CommandBufferErrorInternal), MTL_NAME(CommandBufferErrorTimeout),
  MTL_NAME(CommandBufferErrorPageFault), MTL_NAME(CommandBufferErrorOutOfMemory) = 8,
  MTL_NAME(CommandBufferErrorInvalidResource)
};
MTL_ENUM(unsigned long, StorageMode) {
  MTL_NAME(StorageModeShared), MTL_NAME(StorageModeManaged), MTL_NAME(StorageModePrivate),
  MTL_NAME(StorageModeMemoryless)
};
MTL_ENUM(unsigned long, CPUCacheMode) { MTL_NAME(CPUCacheModeDefaultCache), MTL_NAME(CPUCacheModeWriteCombined) };
MTL_ENUM(unsigned long, HazardTrackingMode) {
  MTL_NAME(HazardTrackingModeDefault), MTL_NAME(HazardTrackingModeUntracked), MTL_NAME(HazardTrackingModeTracked)
};
MTL_ENUM(unsigned long, PurgeableState) {
  MTL_NAME(PurgeableStateKeepCurrent) = 1, MTL_NAME(PurgeableStateNonVolatile), MTL_NAME(PurgeableStateVolatile),
  MTL_NAME(PurgeableStateEmpty)
};
MTL_ENUM(long, HeapType) { MTL_NAME(HeapTypeAutomatic), MTL_NAME(HeapTypePlacement), MTL_NAME(HeapTypeSparse) };
MTL_ENUM(long, CaptureDestination) {
  MTL_NAME(CaptureDestinationDeveloperTools) = 1, MTL_NAME(CaptureDestinationGPUTraceDocument)
};
MTL_ENUM(unsigned long, DeviceLocation) {
  MTL_NAME(DeviceLocationBuiltIn), MTL_NAME(DeviceLocationSlot), MTL_NAME(DeviceLocationExternal)
};
MTL_ENUM(unsigned long, ArgumentBuffersTier) { MTL_NAME(ArgumentBuffersTier1), MTL_NAME(ArgumentBuffersTier2) };
MTL_ENUM(unsigned long, BindingAccess) {
  MTL_NAME(BindingAccessReadOnly), MTL_NAME(BindingAccessReadWrite), MTL_NAME(BindingAccessWriteOnly)
};
MTL_ENUM(unsigned long, Mutability) {
  MTL_NAME(MutabilityDefault), MTL_NAME(MutabilityMutable), MTL_NAME(MutabilityImmutable)
};
MTL_ENUM(unsigned long, CounterSamplingPoint) {
  MTL_NAME(CounterSamplingPointAtStageBoundary), MTL_NAME(CounterSamplingPointAtDrawBoundary),
  MTL_NAME(CounterSamplingPointAtDispatchBoundary), MTL_NAME(CounterSamplingPointAtTileDispatchBoundary),
  MTL_NAME(CounterSamplingPointAtBlitBoundary)
};
MTL_ENUM(unsigned long, TextureType) {
  MTL_NAME(TextureType1D), MTL_NAME(TextureType1DArray), MTL_NAME(TextureType2D), MTL_NAME(TextureType2DArray),
  MTL_NAME(TextureType2DMultisample), MTL_NAME(TextureTypeCube), MTL_NAME(TextureTypeCubeArray), MTL_NAME(TextureType3D),
  MTL_NAME(TextureType2DMultisampleArray), MTL_NAME(TextureTypeTextureBuffer)
};
// The kinds of number that a layout of channels comes in have consecutive values.
#define MTL_FORMAT(name, value) MTL_NAME(PixelFormat##name) = value,
#define MTL_FORMATS_8(name, first) \
  MTL_FORMAT(name##Unorm, first) MTL_FORMAT(name##Unorm_sRGB, first + 1) MTL_FORMAT(name##Snorm, first + 2) \
  MTL_FORMAT(name##Uint, first + 3) MTL_FORMAT(name##Sint, first + 4)
#define MTL_FORMATS_32(name, first) \
  MTL_FORMAT(name##Uint, first + 3) MTL_FORMAT(name##Sint, first + 4) MTL_FORMAT(name##Float, first + 5)
#define MTL_FORMATS_16(name, first) \
  MTL_FORMAT(name##Unorm, first) MTL_FORMAT(name##Snorm, first + 2) MTL_FORMATS_32(name, first)
MTL_ENUM(unsigned long, PixelFormat) {
  MTL_FORMAT(Invalid, 0) MTL_FORMAT(A8Unorm, 1) MTL_FORMATS_8(R8, 10) MTL_FORMATS_16(R16, 20) MTL_FORMATS_8(RG8, 30)
  MTL_FORMAT(B5G6R5Unorm, 40) MTL_FORMAT(A1BGR5Unorm, 41) MTL_FORMAT(ABGR4Unorm, 42) MTL_FORMAT(BGR5A1Unorm, 43)
  MTL_FORMATS_32(R32, 50) MTL_FORMATS_16(RG16, 60) MTL_FORMATS_8(RGBA8, 70) MTL_FORMAT(BGRA8Unorm, 80)
  MTL_FORMAT(BGRA8Unorm_sRGB, 81) MTL_FORMAT(RGB10A2Unorm, 90) MTL_FORMAT(RGB10A2Uint, 91) MTL_FORMAT(RG11B10Float, 92)
  MTL_FORMAT(RGB9E5Float, 93) MTL_FORMAT(BGR10A2Unorm, 94) MTL_FORMATS_32(RG32, 100) MTL_FORMATS_16(RGBA16, 110)
  MTL_FORMATS_32(RGBA32, 120) MTL_FORMAT(GBGR422, 240) MTL_FORMAT(BGRG422, 241) MTL_FORMAT(Depth16Unorm, 250)
  MTL_FORMAT(Depth32Float, 252) MTL_FORMAT(Stencil8, 253) MTL_FORMAT(Depth24Unorm_Stencil8, 255)
  MTL_FORMAT(Depth32Float_Stencil8, 260) MTL_FORMAT(X32_Stencil8, 261) MTL_FORMAT(X24_Stencil8, 262)
  MTL_FORMAT(BGRA10_XR, 552) MTL_FORMAT(BGRA10_XR_sRGB, 553) MTL_FORMAT(BGR10_XR, 554) MTL_FORMAT(BGR10_XR_sRGB, 555)
};
MTL_ENUM(unsigned long, SamplerMinMagFilter) { MTL_NAME(SamplerMinMagFilterNearest), MTL_NAME(SamplerMinMagFilterLinear) };
MTL_ENUM(unsigned long, SamplerMipFilter) {
  MTL_NAME(SamplerMipFilterNotMipmapped), MTL_NAME(SamplerMipFilterNearest), MTL_NAME(SamplerMipFilterLinear)
};
MTL_ENUM(unsigned long, SamplerAddressMode) {
  MTL_NAME(SamplerAddressModeClampToEdge), MTL_NAME(SamplerAddressModeMirrorClampToEdge),
  MTL_NAME(SamplerAddressModeRepeat), MTL_NAME(SamplerAddressModeMirrorRepeat),
  MTL_NAME(SamplerAddressModeClampToZero), MTL_NAME(SamplerAddressModeClampToBorderColor)
};
MTL_OPTIONS(BlitOption) { MTL_NAME(BlitOptionNone) = 0 };
MTL_OPTIONS(ResourceOptions) {
  MTL_NAME(ResourceCPUCacheModeDefaultCache) = 0, MTL_NAME(ResourceOptionCPUCacheModeDefault) = 0,
  MTL_NAME(ResourceCPUCacheModeWriteCombined) = 1, MTL_NAME(ResourceStorageModeShared) = 0,
  MTL_NAME(ResourceStorageModeManaged) = 0x10, MTL_NAME(ResourceStorageModePrivate) = 0x20,
  MTL_NAME(ResourceStorageModeMemoryless) = 0x30, MTL_NAME(ResourceHazardTrackingModeDefault) = 0,
  MTL_NAME(ResourceHazardTrackingModeUntracked) = 0x100, MTL_NAME(ResourceHazardTrackingModeTracked) = 0x200
};
MTL_OPTIONS(ResourceUsage) {
  MTL_NAME(ResourceUsageRead) = 1, MTL_NAME(ResourceUsageWrite) = 2, MTL_NAME(ResourceUsageSample) = 4
};
MTL_OPTIONS(BarrierScope) {
  MTL_NAME(BarrierScopeBuffers) = 1, MTL_NAME(BarrierScopeTextures) = 2, MTL_NAME(BarrierScopeRenderTargets) = 4
};
MTL_OPTIONS(Stages) { MTL_NAME(StageDispatch) = 1 << 27, MTL_NAME(StageBlit) = 1 << 28, MTL_NAME(StageAll) = LONG_MAX };
MTL_OPTIONS(PipelineOption) {
  MTL_NAME(PipelineOptionNone) = 0, MTL_NAME(PipelineOptionArgumentInfo) = 1, MTL_NAME(PipelineOptionBindingInfo) = 1,
  MTL_NAME(PipelineOptionBufferTypeInfo) = 2, MTL_NAME(PipelineOptionFailOnBinaryArchiveMiss) = 4
};
MTL_OPTIONS(FunctionOptions) { MTL_NAME(FunctionOptionNone) = 0, MTL_NAME(FunctionOptionCompileToBinary) = 1 };
MTL_OPTIONS(CommandBufferErrorOption) {
  MTL_NAME(CommandBufferErrorOptionNone), MTL_NAME(CommandBufferErrorOptionEncoderExecutionStatus)
};
MTL_OPTIONS(IndirectCommandType) {
  MTL_NAME(IndirectCommandTypeConcurrentDispatch) = 32, MTL_NAME(IndirectCommandTypeConcurrentDispatchThreads) = 64
};
MTL_OPTIONS(TextureUsage) {
  MTL_NAME(TextureUsageUnknown) = 0, MTL_NAME(TextureUsageShaderRead) = 1, MTL_NAME(TextureUsageShaderWrite) = 2,
  MTL_NAME(TextureUsageRenderTarget) = 4, MTL_NAME(TextureUsagePixelFormatView) = 0x10,
  MTL_NAME(TextureUsageShaderAtomic) = 0x20
};

typedef struct { uint32_t threadgroupsPerGrid[3]; } MTL_NAME(DispatchThreadgroupsIndirectArguments);
typedef struct { uint32_t threadsPerGrid[3], threadsPerThreadgroup[3]; } MTL_NAME(DispatchThreadsIndirectArguments);
typedef struct { unsigned long size, align; } MTL_NAME(SizeAndAlign);
typedef struct { uint64_t timestamp; } MTL_NAME(CounterResultTimestamp);
typedef struct { uint64_t _impl; } MTL_NAME(ResourceID);
typedef uint64_t MTL_NAME(Timestamp), MTL_NAME(GPUAddress);

#undef MTL_NAME
#undef MTL_ENUM
#undef MTL_OPTIONS
