  ! Included by the main program.
  HERE; write(*, '(a, f5.2)') 'the mixing factor is lowered to', 0.3
