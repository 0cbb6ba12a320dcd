#define HERE PRINT '("@ ",A,I5)', __FILE__, __LINE__
      PROGRAM FIXED
C     WRITE(6,*) 'PIVOT', 3, 'IS ZERO'
      HERE; WRITE(6,*) 'PIVOT', 3, 'IS ZERO'
      HERE; WRITE(6,100) 12,
     &  4096
      CALL OTHER
  100 FORMAT(' WORK ARRAY OF FRONT', I4,
*     A comment between the lines.
     1       ' NEEDS', I8, ' WORDS'/' RAISE THE RELAXATION')
      END
      SUBROUTINE OTHER
      HERE; PRINT 100, 2.5
  100 FORMAT(24H TIME STEP WAS HALVED TO, 1PE10.2)
      END
