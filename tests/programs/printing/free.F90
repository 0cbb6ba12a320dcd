#define HERE print '("@ ", a, i5)', __FILE__, __LINE__
module checks
contains
  subroutine fail(routine, message)
    character(*), intent(in) :: routine, message
    write(*, '(5x, "Error in routine ", a, ": ", a)') routine, message
  end subroutine

  subroutine cdiaghg
    HERE; call fail('cdiaghg', 'S matrix not positive definite')
  end subroutine

  subroutine rdiaghg
    HERE; call fail('rdiaghg', 'S matrix not positive definite')
  end subroutine
end module

program free
  use checks
  real :: cell(3) = [1.0, 2.0, 3.0]
  character(20) :: name = 'water'
  ! print *, 'the charge of', 8, 'isn''t conserved'
  HERE; print *, 'the charge of', 8, 'isn''t conserved'
  HERE; write(*, *) 'the pseudopoten&
    ! A comment can stand within a literal.
    &tial of ' // trim(name) // &
    ' has no projectors'
  HERE; write(*, '(a, 3f8.3, a, /, "so the volume is only", es10.2)') 'cell edges', cell, ' are too short', 6.0
  HERE; write(*, 10) 40, 1e-3
  call cdiaghg
  call rdiaghg
#include "mixing.inc"
10 format(1x, 'no convergence after', i4, ' iterations', /, &
          1x, 'the last change was', es9.1)
end program
