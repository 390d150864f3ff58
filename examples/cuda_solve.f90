! Forms B = A X with cuBLAS, and finds X again with cuSOLVER's LU. Both work in one stream, which events time.
!
!     flags=$(clublas flags --mode cuda); include=${flags%% *}
!     gfortran "${include#-I}/clublas_cuda.f90" cuda_solve.f90 $flags
program cuda_solve
  use cusolverDn  ! brings cublas_v2, cuda_runtime and iso_c_binding
  implicit none
  integer, parameter :: n = 200, columns = 3
  real(c_double) :: a(n, n), exact(n, columns), solution(n, columns), error
  type(c_ptr) :: blas, solver, stream, start, finish, on_a, on_x, on_b, pivots, work, on_info
  integer(c_int) :: lwork, info, i
  real(c_float) :: milliseconds

  call random_number(a)
  call random_number(exact)
  do i = 1, n
    a(i, n + 1 - i) = n  ! well conditioned, and every column needs its pivot
  end do

  call check(cudaStreamCreate(stream))
  call check(cudaEventCreate(start))
  call check(cudaEventCreate(finish))
  call check(cublasCreate(blas))
  call check(cublasSetStream(blas, stream))
  call check(cusolverDnCreate(solver))
  call check(cusolverDnSetStream(solver, stream))

  call check(cudaMalloc(on_a, c_sizeof(a)))
  call check(cudaMalloc(on_x, c_sizeof(exact)))
  call check(cudaMalloc(on_b, c_sizeof(exact)))
  call check(cudaMalloc(pivots, n * c_sizeof(i)))
  call check(cudaMalloc(on_info, c_sizeof(info)))
  call check(cusolverDnDgetrf_bufferSize(solver, n, n, on_a, n, lwork))
  call check(cudaMalloc(work, lwork * c_sizeof(error)))
  call check(cudaMemcpy(on_a, a, c_sizeof(a), cudaMemcpyHostToDevice))
  call check(cudaMemcpy(on_x, exact, c_sizeof(exact), cudaMemcpyHostToDevice))

  call check(cudaEventRecord(start, stream))
  call check(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, columns, n, 1d0, on_a, n, on_x, n, 0d0, on_b, n))
  call check(cusolverDnDgetrf(solver, n, n, on_a, n, work, pivots, on_info))
  call check(cudaMemcpy(info, on_info, c_sizeof(info), cudaMemcpyDeviceToHost))
  if (info /= 0) error stop 'the matrix is singular'
  call check(cusolverDnDgetrs(solver, CUBLAS_OP_N, n, columns, on_a, n, pivots, on_b, n, on_info))
  call check(cudaEventRecord(finish, stream))

  call check(cudaMemcpy(solution, on_b, c_sizeof(solution), cudaMemcpyDeviceToHost))
  call check(cudaEventSynchronize(finish))
  call check(cudaEventElapsedTime(milliseconds, start, finish))
  call check(cusolverDnDestroy(solver))
  call check(cublasDestroy(blas))
  call check(cudaDeviceReset())  ! frees the rest

  error = norm2(solution - exact) / norm2(exact)
  print '(i0, a, f0.1, a)', n, ' unknowns, ', milliseconds, ' ms with the first use of each kernel'
  print '(a, es9.2)', 'relative error:', error
  if (.not. error < 1d-10) stop 1

contains

  ! All three libraries give 0 for success, and clublas has printed the cause of anything else.
  subroutine check(status)
    integer(c_int), intent(in) :: status
    if (status /= 0) stop 1
  end subroutine

end program
