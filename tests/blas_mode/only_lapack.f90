! Calls LAPACK, and no routine that clublas has. The solution is 1, 2, 3.
program only_lapack
  implicit none
  double precision :: a(3, 3) = reshape([2, 1, 0, 1, 3, 1, 0, 1, 4], [3, 3]), b(3) = [4, 10, 14]
  double precision :: work(20)
  integer :: info, rank, order(3) = 0
  call dgelsy(3, 3, 1, a, 3, b, 3, order, 1d-12, rank, work, 20, info)
  print '(3f9.6, i2)', b, info
end program
