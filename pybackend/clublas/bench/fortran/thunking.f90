! The algorithms on host arrays.
program thunking
  use harness
  implicit none

  call start_library()
  call run_named(run)

contains

  subroutine run(name)
    character(*), intent(in) :: name
    select case (name)
    case ('subspace_iteration'); call subspace_iteration()
    case ('gemm_small'); call repeated_gemm(near(scale / 32), 200)
    case ('gemm_medium'); call repeated_gemm(near(scale / 8), 50)
    case ('gemm_large'); call repeated_gemm(near(scale / 2), 10)
    case default; error stop 'no such algorithm'
    end select
  end subroutine

  ! Keeps the device's start-up out of the first pass, as it is on device pointers.
  subroutine start_library()
    double precision :: x(2) = 1
    call cublas_init()
    call cublas_dscal(2, 2d0, x, 1)
  end subroutine

  ! Finds the space of the largest eigenvalues, which stand ten times above the rest. Cholesky QR keeps its basis.
  subroutine subspace_iteration()
    integer, parameter :: width = 32, iterations = 20
    double precision, allocatable :: a(:, :), q(:, :), y(:, :)
    double precision :: eigenvalues(n), gram(width, width), x(width), aqx(n)
    integer :: iteration

    eigenvalues = random_vector(n)
    eigenvalues(:width) = 20 + 4 * eigenvalues(:width)
    call random_symmetric(a, eigenvalues)
    call random_matrix(q, n, width)
    call random_matrix(y, n, width)
    gram = 0

    call start_clock()
    do iteration = 1, iterations
      call cublas_dgemm('N', 'N', n, width, n, 1d0, a, n, q, n, 0d0, y, n)
      call cublas_dsyrk('U', 'T', width, n, 1d0, y, n, 0d0, gram, width)
      call host_cholesky(gram)
      call cublas_dtrsm('R', 'U', 'N', 'N', n, width, 1d0, gram, width, y, n)
      q = y
    end do
    call stop_clock()

    x = random_vector(width)
    aqx = matmul(a, matmul(q, x))
    call compare(matmul(q, matmul(aqx, q)), aqx)
    call report(1, matmul(q, x))
  end subroutine

  ! Each call has a new alpha. One element of each result is kept for the check.
  subroutine repeated_gemm(order, calls)
    integer, intent(in) :: order, calls
    double precision, allocatable :: a(:, :), b(:, :), c(:, :)
    double precision :: alpha(calls), corners(calls), x(order)
    integer :: i

    call random_matrix(a, order, order)
    call random_matrix(b, order, order)
    call random_matrix(c, order, order)
    b(:, order) = a(order, :)
    alpha = random_vector(calls)

    call start_clock()
    do i = 1, calls
      call cublas_dgemm('N', 'N', order, order, order, alpha(i), a, order, b, order, 0d0, c, order)
      corners(i) = c(order, order)
    end do
    call stop_clock()

    x = random_vector(order)
    call compare(corners, alpha * sum(a(order, :)**2))
    call compare(matmul(c, x), alpha(calls) * matmul(a, matmul(b, x)))
    call report(calls, matmul(c, x))
  end subroutine

end program
