! Rank 2 enters a barrier that the others skip. Each rank leaves its pid in a file first.
module solver
  use mpi
  implicit none
contains
  subroutine write_checkpoint()
    integer :: error
    call MPI_Barrier(MPI_COMM_WORLD, error) ! odd
  end subroutine

  subroutine residual()
    integer :: own, total, error
    own = 1
    call MPI_Allreduce(own, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error) ! others
  end subroutine
end module

program deadlock
  use solver
  implicit none
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call residual()
  open (10, file='pid.'//achar(48 + rank))
  write (10, '(i0)') getpid()
  close (10)
  if (rank == 2) call write_checkpoint()
  call residual()
  call MPI_Finalize(error)
end program
