events parsed
