! Algorithms on device pointers that are mostly calls on vectors.
module vector_loops
  use device_arrays
  implicit none
  integer, parameter :: sweeps = 3

contains

  ! The condition number is about 100, which takes this many iterations to reach full precision.
  subroutine conjugate_gradients()
    integer, parameter :: iterations = 200
    double precision, allocatable :: host(:, :)
    double precision :: b(n), solution(n), rho, previous, step
    integer(pointer_kind) :: a, x, r, p, q
    integer :: iteration
    double precision, external :: cublas_ddot

    call random_symmetric(host, 50 + 49 * random_vector(n))
    b = random_vector(n)
    solution = 0
    a = uploaded(host, n)
    x = uploaded(solution, 1)
    q = uploaded(solution, 1)
    r = uploaded(b, 1)
    p = uploaded(b, 1)

    call start_after(p)
    rho = cublas_ddot(n, r, 1, r, 1)
    do iteration = 1, min(iterations, 2 * n)
      call cublas_dsymv('L', n, 1d0, a, n, p, 1, 0d0, q, 1)
      step = rho / cublas_ddot(n, p, 1, q, 1)
      call cublas_daxpy(n, step, p, 1, x, 1)
      call cublas_daxpy(n, -step, q, 1, r, 1)
      previous = rho
      rho = cublas_ddot(n, r, 1, r, 1)
      call cublas_dscal(n, rho / previous, p, 1)
      call cublas_daxpy(n, 1d0, r, 1, p, 1)
    end do
    call stop_after(p)

    call download_and_free(x, solution, 1)
    call cublas_free(a)
    call cublas_free(r)
    call cublas_free(p)
    call cublas_free(q)
    call compare(matmul(host, solution), b)
    call report(1, solution)
  end subroutine

  ! Each column gains its own multiple of one vector.
  subroutine column_sweep()
    double precision, allocatable :: host(:, :), alpha(:, :)
    double precision :: x(n), added(n), wanted(n)
    integer(pointer_kind) :: a, v
    integer :: sweep, j

    call random_matrix(host, n, n)
    call random_matrix(alpha, n, sweeps)
    x = random_vector(n)
    added = random_vector(n)
    wanted = matmul(host, x) + sum(matmul(x, alpha)) * added
    a = uploaded(host, n)
    v = uploaded(added, 1)

    call start_after(v)
    do sweep = 1, sweeps
      do j = 1, n
        call cublas_daxpy(n, alpha(j, sweep), v, 1, at(a, 1, j), 1)
      end do
    end do
    call stop_after(at(a, n, n))

    call download_and_free(a, host, n)
    call cublas_free(v)
    call compare(matmul(host, x), wanted)
    call report(1, matmul(host, x))
  end subroutine

  ! Each column gains a multiple of the one before: both pointers change, and each call needs the last one's result.
  subroutine axpy_chain()
    double precision, allocatable :: host(:, :), alpha(:, :)
    double precision :: x(n), wanted(n)
    integer(pointer_kind) :: a
    integer :: sweep, j

    call random_matrix(host, n, n)
    call random_matrix(alpha, n, sweeps)
    x = random_vector(n)
    wanted = matmul(x, host)
    a = uploaded(host, n)

    call start_after(a)
    do sweep = 1, sweeps
      do j = 2, n
        call cublas_daxpy(n, alpha(j, sweep), at(a, 1, j - 1), 1, at(a, 1, j), 1)
      end do
    end do
    call stop_after(at(a, n, n))

    call download_and_free(a, host, n)
    do sweep = 1, sweeps
      do j = 2, n
        wanted(j) = wanted(j) + alpha(j, sweep) * wanted(j - 1)
      end do
    end do
    call compare(matmul(x, host), wanted)
    call report(sweeps * (n - 1), matmul(x, host))
  end subroutine

  subroutine givens()
    double precision, allocatable :: host(:, :)
    double precision :: x(n), wanted(n), c(n), s(n)
    integer(pointer_kind) :: a
    integer :: i

    call random_matrix(host, n, n)
    x = random_vector(n)
    c = random_vector(n)
    s = sqrt(1 - c**2)
    wanted = matmul(host, x)
    a = uploaded(host, n)

    call start_after(a)
    do i = 1, n - 1
      call cublas_drot(n, at(a, i, 1), n, at(a, i + 1, 1), n, c(i), s(i))
    end do
    call stop_after(at(a, n, n))

    call download_and_free(a, host, n)
    do i = 1, n - 1
      wanted(i:i + 1) = c(i) * wanted(i:i + 1) + s(i) * [wanted(i + 1), -wanted(i)]
    end do
    call compare(matmul(host, x), wanted)
    call report(1, matmul(host, x))
  end subroutine

end module
