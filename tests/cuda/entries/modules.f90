program modules
  use clublas_cuda
  implicit none
  type, bind(C) :: pair
    real(c_double) :: first, second
  end type
  type(c_ptr) :: handle, solver, stream, a, x, scalar, jacobi
  type(cudaDeviceProp) :: properties
  type(pair) :: pairs(2)
  real(c_double) :: matrix(2, 2), vector(4), cube(2, 1, 2), number, a_part, b_part, cosine, sine
  integer(c_size_t), parameter :: bytes = 32
  integer(c_int) :: mode, elements

  matrix = reshape([1, 2, 3, 4], [2, 2])
  call ok(cudaMalloc(a, bytes))
  call ok(cudaMalloc(x, bytes))
  call ok(cudaMalloc(scalar, c_sizeof(number)))
  call ok(cudaStreamCreate(stream))
  call ok(cublasCreate(handle))
  call ok(cublasSetStream(handle, stream))
  call ok(cublasSetMatrix(2, 2, 8, matrix, 2, a, 2))
  call ok(cudaMemcpy(x, a, bytes, cudaMemcpyDeviceToDevice))
  call ok(cublasDaxpy(handle, 4, 2d0, a, 1, x, 1))
  call ok(cudaMemcpy(vector, x, bytes, cudaMemcpyDeviceToHost))
  print *, vector

  call ok(cudaMemcpy(scalar, 10d0, c_sizeof(number), cudaMemcpyHostToDevice))
  call ok(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_DEVICE))
  call ok(cublasGetPointerMode_v2(handle, mode))
  call ok(cublasDaxpy_v2_64(handle, 4_c_int64_t, scalar, a, 1_c_int64_t, x, 1_c_int64_t))
  call ok(cudaMemcpy(pairs, x, bytes, cudaMemcpyDefault))
  call ok(cudaMemcpy(number, x, c_sizeof(number), cudaMemcpyDefault))
  print *, mode, number, pairs(2)%second

  call cublas_daxpy(4, -1d0, transfer(a, 0_cublas_pointer), 1, transfer(x, 0_cublas_pointer), 1)
  call ok(cublasGetVector(4, 8, x, 1, cube, 1))
  print *, cube

  a_part = 3
  b_part = 4
  call ok(cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST))
  call ok(cublasDrotg(handle, a_part, b_part, cosine, sine))
  print *, a_part, nint(10 * cosine), nint(10 * sine)

  call ok(cusolverDnCreate(solver))
  call ok(cusolverDnSetStream(solver, cudaStreamPerThread))
  call ok(cusolverDnGetStream(solver, stream))
  if (transfer(stream, bytes) /= 2) error stop 3
  call ok(cusolverDnDgetrf_bufferSize(solver, 2, 2, a, 2, elements))
  matrix = reshape([0, 3, -4, 0], [2, 2])
  call ok(cudaMemcpy(a, matrix, bytes, cudaMemcpyHostToDevice))
  call ok(cusolverDnDgesvd(solver, "N", "N", 2, 2, a, 2, x, c_null_ptr, 1, c_null_ptr, 1, &
                           c_null_ptr, 0, c_null_ptr, scalar))
  call ok(cudaMemcpy(vector, x, bytes, cudaMemcpyDeviceToHost))
  call ok(cusolverDnCreateSyevjInfo(jacobi))
  call ok(cusolverDnDsyevj(solver, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_LOWER, 2, a, 2, x, &
                           c_null_ptr, 0, scalar, jacobi))
  call ok(cudaMemcpy(number, x, c_sizeof(number), cudaMemcpyDeviceToHost))
  print *, nint(vector(:2)), nint(number)
  call ok(cudaGetDeviceProperties(properties, 0))
  print *, min(elements, 1), c_sizeof(properties), min(properties%multiProcessorCount, 1)
  if (cudaGetErrorName(cudaSetDevice(-1)) /= "cudaErrorInvalidDevice") error stop 2
contains
  subroutine ok(status)
    integer(c_int), intent(in) :: status
    if (status /= cudaSuccess) error stop 1
  end subroutine
end program
